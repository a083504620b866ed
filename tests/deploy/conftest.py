import fcntl
import pickle

import pytest

from tests.deploy.image import Image

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


@pytest.fixture(scope="session")
def image(tmp_path_factory, worker_id):
    """The one clean install, which the image's tests and the package's share, whichever workers run them."""
    own = tmp_path_factory.getbasetemp()
    with ((own if worker_id == "master" else own.parent) / "image.pickle").open("a+b") as shared:
        fcntl.flock(shared, fcntl.LOCK_EX)
        shared.seek(0)
        if built := shared.read():
            return pickle.loads(built)
        image = Image(tmp_path_factory.mktemp("image"))
        pickle.dump(image, shared)
        return image


@pytest.fixture
def restricted(api):
    """A new namespace that admits only pods of the restricted Pod Security level."""
    return api.namespace("release", labels=RESTRICTED)
