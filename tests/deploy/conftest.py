import pytest

from tests.deploy.image import Image

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """The one clean install, which the image's tests and the package's share."""
    return Image(tmp_path_factory.mktemp("image"))


@pytest.fixture
def restricted(api):
    """A new namespace that admits only pods of the restricted Pod Security level."""
    return api.namespace("release", labels=RESTRICTED)
