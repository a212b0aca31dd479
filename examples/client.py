"""Prints each dangerous target, and says so whenever Masthead cannot be relied on.

python examples/client.py http://127.0.0.1:8780 TOKEN
"""

import asyncio
import sys

import aiohttp


async def follow(address: str, token: str) -> None:
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as session:
        while True:
            try:
                async with session.ws_connect(f"{address}/api/v1/stream") as stream:
                    while True:
                        # Snapshots come four times a second even when empty, so silence is a fault.
                        snapshot = await stream.receive_json(timeout=2)
                        coverage, targets = snapshot["coverage"]["state"], snapshot["targets"]
                        dangers = [t["id"] for t in targets if t["danger"] == "alarm"]
                        print(f"camera {coverage}, {len(targets)} targets, dangerous: {dangers}")
            except (aiohttp.ClientError, TimeoutError, TypeError) as error:
                print(f"no lookout: {type(error).__name__}")
                await asyncio.sleep(1)


if __name__ == "__main__":
    asyncio.run(follow(*sys.argv[1:3]))
