"""Prices a meter's readings by the local time of day."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from zoneinfo import ZoneInfo

import pawl

ZONE = ZoneInfo("Europe/Paris")


@dataclass
class Day:
    start: datetime
    watt_hours: list[int]


@dataclass
class Price:
    kwh: float
    cents: int
    unusual: bool


def cents_per_kwh(time: datetime) -> int:
    return 27 if 6 <= time.astimezone(ZONE).hour < 22 else 20


@pawl.task(name="PriceDays")
def price_days(days: list[Day]) -> Price:
    totals = [sum(day.watt_hours) for day in days]
    cost = sum(
        used * cents_per_kwh(day.start + timedelta(hours=hour))
        for day in days
        for hour, used in enumerate(day.watt_hours)
    )
    return Price(kwh=sum(totals) / 1000, cents=round(cost / 1000), unusual=max(totals) > 3 * median(totals))
