"""List the entries that are missing from our ledger or the bank's, or that differ."""

from decimal import Decimal

import mr


def status(amount: Decimal | None, paid: Decimal | None) -> str:
    if amount is None:
        return "missing in ours"
    if paid is None:
        return "missing in bank"
    return "amounts differ"


def difference(amount: Decimal | None, paid: Decimal | None) -> Decimal | int:
    return (amount or 0) - (paid or 0)


both = mr.table("ours").join(mr.table("bank"), on={"ref": "reference"}, how="full")
breaks = both.filter(lambda row: row["amount"] != row["paid"])
job = breaks.select("ref", "amount", "paid", status=status, difference=difference)
