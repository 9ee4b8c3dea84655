import pytest

from raytrain.cluster import startup


@pytest.fixture(scope="module")
def cluster():
    """One embedded Ray for a module's tests. Its three CPUs are logical, so any machine has room."""
    with startup.running(dashboard=True, num_cpus=3, num_gpus=0):
        yield
