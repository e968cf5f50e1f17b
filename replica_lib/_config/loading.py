"""Layer the shipped config, the user's files and the command line into one checked config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from replica_lib import _registry
from replica_lib._config import experiments
from replica_lib._config.experiments import Experiment
from replica_lib._config.reading import ConfigError, merge, read, tidy
from replica_lib._config.schema import ConfigFile, validate
from replica_lib._core.errors import unknown
from replica_lib._core.parameters import Parameter, Setting
from replica_lib._core.references import names_user_file


@dataclass(frozen=True)
class Config:
    title: str
    seed: int
    claims: bool
    derivation: bool
    experiments: Mapping[str, Experiment]
    figures: Mapping[str, Sequence[str]]  # each built-in figure's experiments


def load(shipped: Path, files: Sequence[Path] = (), overrides: Any = None) -> Config:
    layers = [read_layer(path) for path in files] + [_canonical(overrides or {}, Path.cwd())]
    wanted = reduce(merge, layers).get("defaults")
    if validate(ConfigFile, {"defaults": wanted}).defaults:
        layers.insert(0, read_layer(shipped))
    return resolve(reduce(merge, layers))


def read_layer(path: Path) -> dict[str, Any]:
    return _canonical(read(path), path.absolute().parent)


def resolve(content: Mapping[str, Any]) -> Config:
    config = validate(ConfigFile, content)
    resolved: dict[str, Experiment] = {}
    for name, section in config.experiments.items():
        if section is not None:
            experiments.check_name(name, resolved)
            resolved[name] = experiments.resolve(name, section, config.seed)
    if not resolved:
        raise ConfigError("experiments: there are none, so there is nothing to do")
    figures = {}
    for name, listed in config.figures.items():
        sources = [listed] if isinstance(listed, str) else listed
        if name not in _registry.figures():
            raise ConfigError(f"figures: {unknown('figure', name, _registry.figures())}")
        if sources is not None and _can_draw(name, sources, config, resolved):
            figures[name] = sources
    return Config(config.title, config.seed, config.claims, config.derivation, resolved, figures)


def _can_draw(
    name: str, sources: Sequence[str], config: ConfigFile, resolved: Mapping[str, Experiment]
) -> bool:
    """A figure goes with any experiment that was dropped, and refuses one that it cannot show."""
    needs = _registry.figures()[name].sources
    if len(sources) != len(needs):
        kinds = ", ".join(need.name for need in needs)
        raise ConfigError(f"figures.{name}: list {len(needs)} experiments, of {kinds}")
    for source in sources:
        if source not in config.experiments:
            raise ConfigError(f"figures.{name}: {unknown('experiment', source, resolved)}")
    if not all(source in resolved for source in sources):
        return False
    for source, need in zip(sources, needs, strict=True):
        experiment = resolved[source]
        given = {
            p.name: experiment.values.get(p.name, p.default) for p in experiment.subject.parameters
        }
        if experiment.subject.name != need.name:
            problem = f"must be an experiment of {need.name}"
        elif need.simulated and experiment.trials < 2:
            problem = "needs at least 2 trials"
        elif single := [key for key in need.swept if np.size(given[key]) < 2]:
            problem = f"needs several values of {single[0]}"
        else:
            continue
        raise ConfigError(f"figures.{name}: {source} {problem}; or drop the figure with null")
    return True


def _canonical(content: Any, folder: Path) -> dict[str, Any]:
    """Spell each key one way, so that layers merge, and anchor paths at the config's folder."""
    content = tidy(content)
    sections = content.get("experiments")
    parameters = [p for model in _registry.models().values() for p in model.parameters]
    parameters += [p for study in _registry.studies().values() for p in study.parameters]
    spellings = {alias: p.name for p in parameters for alias in p.aliases} | {"colour": "color"}
    for name, section in sections.items() if isinstance(sections, dict) else ():
        for part in ("grid", "plot") if isinstance(section, dict) else ():
            if not isinstance(section.get(part), dict):
                continue
            respelt = {}
            for key, value in section[part].items():
                key = spellings.get(key, key)
                if key in respelt:
                    raise ConfigError(f"experiments.{name}.{part}: {key} is given twice")
                if part == "grid":
                    value = _anchor(value, folder, _is_file(key, parameters))
                elif isinstance(value, str):
                    value = spellings.get(value, value)
                respelt[key] = value
            section[part] = respelt
    return content


def _is_file(name: str, parameters: Sequence[Parameter]) -> bool:
    return any(isinstance(p, Setting) and p.kind == "file" and p.name == name for p in parameters)


def _anchor(value: Any, folder: Path, is_file: bool) -> Any:
    if isinstance(value, list):
        return [_anchor(item, folder, is_file) for item in value]
    # A name with no suffix is one of the data sets that are built in.
    if names_user_file(value) or (is_file and isinstance(value, str) and Path(value).suffix):
        return str(folder / Path(value).expanduser())
    return value
