import pytest
from radar.scenes import SETTINGS

from overbore import radar
from overbore.radar import models
from overbore.simulate import ground


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return ground.write_survey(tmp_path_factory.mktemp("site"), seed=0)


@pytest.fixture(scope="session")
def model_file(site):
    radar.fit(site.clean, site.clean.parent / "site.model", **SETTINGS)
    return site.clean.parent / "site.model"


@pytest.fixture(scope="session")
def model(model_file):
    return models.load(model_file)
