import json

import pytest
import xarray as xr

from replica_lib import compare, load, ridge, save


@pytest.fixture
def simulation():
    return ridge.simulate(N=8, alpha=[1, 2], lam=0, sigma2=1, trials=3, seed=2**63 - 1)


def test_every_kind_of_result_describes_itself(simulation, tmp_path):
    for result in (simulation, compare(simulation), ridge.theory(alpha=1, lam=0, sigma2=1)):
        save(result, tmp_path / "result.nc")
        with xr.open_dataset(tmp_path / "result.nc") as opened:
            xr.testing.assert_identical(opened, result)
            assert all(variable.attrs["long_name"] for variable in opened.variables.values())
            assert json.loads(opened.attrs["parameters"], parse_constant=pytest.fail)["lam"] == 0
            assert "numpy" in json.loads(opened.attrs["versions"])


def test_a_failed_write_leaves_the_old_file(simulation, tmp_path):
    save(simulation, tmp_path / "result.nc")
    with pytest.raises(TypeError):
        save(simulation.assign_attrs(bad={}), tmp_path / "result.nc")
    assert [path.name for path in tmp_path.iterdir()] == ["result.nc"]
    xr.testing.assert_identical(load(tmp_path / "result.nc"), simulation)


def test_a_truncated_file_is_named_with_the_remedy(simulation, tmp_path):
    path = tmp_path / "shard.nc"
    save(simulation, path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(OSError, match=r"shard\.nc is damaged.*run that again"):
        load(path)


def test_a_newer_format_is_refused(simulation, tmp_path):
    save(simulation.assign_attrs(format_version=99), tmp_path / "result.nc")
    with pytest.raises(ValueError, match="upgrade replica-lib"):
        load(tmp_path / "result.nc")
