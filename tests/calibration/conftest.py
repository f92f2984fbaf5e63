from itertools import count

import pytest

import workbench as wb


@pytest.fixture
def calibrate(tmp_path):
    folders = (tmp_path / str(number) for number in count())

    def calibrate(model, data=None, out=None, resume=False, cores=1, scheduler=None, **keys):
        config = {"kind": "calibration", "model": model, "data": data, "seed": 1, **keys}
        how = {"resume": resume, "cores": cores, "scheduler": scheduler}
        return wb.run(config, out or next(folders), report=False, quiet=True, **how)

    return calibrate
