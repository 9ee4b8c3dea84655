"""What a model is trained and judged for. The loop, the search, the records and the tables ask its task."""

from raytrain.tasks.base import Epoch, Task
from raytrain.tasks.ranking import Ranking
from raytrain.tasks.rating import Rating

RATING, RANKING = Rating(), Ranking()
TASKS: dict[str, Task] = {task.name: task for task in (RATING, RANKING)}

__all__ = ["RANKING", "RATING", "TASKS", "Epoch", "Task"]
