"""Machinery that every model shares. Nothing here imports a model or matplotlib."""
