"""Plain models that the fast ones must match. Each gives the score: standard deviations from the mean."""

from tests.reference.mpcar import mpcar
from tests.reference.mpcar_plus import mpcar_plus

REFERENCES = {"mpcar": mpcar, "mpcar-plus": mpcar_plus}
