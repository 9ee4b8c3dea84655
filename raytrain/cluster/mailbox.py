"""The queues between a DDP group and whoever directs it. Its actor imports nothing that is slow to load."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import ray

END = "end"


@ray.remote(num_cpus=0)
class Mailbox:
    def __init__(self) -> None:
        self.queues: dict[Hashable, asyncio.Queue] = defaultdict(asyncio.Queue)
        self.closed = False

    async def put(self, receivers: list[Hashable], message: Any) -> None:
        for receiver in receivers:
            self.queues[receiver].put_nowait(message)

    async def take(self, receiver: Hashable) -> Any:
        return END if self.closed else await self.queues[receiver].get()

    async def close(self) -> None:
        """Ends the workers of every attempt, even those that are yet to start."""
        self.closed = True
        await self.put(list(self.queues), END)
