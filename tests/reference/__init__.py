"""Plain models that the fast ones must match. Each gives the score: standard deviations from the mean."""

from tests.reference.mpcar import mpcar

REFERENCES = {"mpcar": mpcar}
