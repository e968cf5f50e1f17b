"""The parts of the article that belong to no single model."""
