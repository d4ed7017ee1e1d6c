"""A sample hotel's tool, behind the office."""

NIGHTS = [
    {"date": f"2031-03-0{day}", "room": "Garden", "rate": 90.5, "breakfast": True}
    for day in (1, 2, 3, 4)
]
BOOKING = {"status": "booked", "board": "room_only", "nights": NIGHTS, "notes": "Late arrival."}
TOOL = """
[tools.change_stay]
connector = "office"
effect = "irreversible"
description = "Change one booking."
{declared}
[tools.change_stay.arguments]
type = "object"
additionalProperties = true
properties.board.type = "string"
properties.notes.type = "string"
properties.nights.items.properties = {{ date.type = "string", room.type = "string" }}

[[rules]]
name = "Not yet checked in"
tools = ["change_stay"]
when = "facts.booking.status == 'in_house'"
warn = "The guest has checked in."

[[rules]]
name = "Deposit paid"
tools = ["change_stay"]
when = "facts.deposit == 0"
warn = "No deposit was paid."
"""
DECLARED = """
guidance = "Ask for the **new total**. <i>Always.</i>"
labels.board = "Meals"
replaces.board = "facts.booking.board"
replaces.notes = "booking.notes"
replaces.nights = { fact = "booking.nights", key = "date" }
formats.board = "words"
formats.nights.date = "date"
formats.booking.nights.rate = { format = "money", unit = "major", fixed_currency = "eur" }
"""
NEW_NIGHTS = [
    {"date": "2031-03-02", "room": "Garden"},
    {"date": "2031-03-03", "room": "Garden"},
    {"date": "2031-03-04", "room": "Tower"},
    {"date": "2031-03-05", "room": "Tower"},
]


def facts_are(world, booking=(), **more):
    facts = {"booking": BOOKING | dict(booking), **more}
    world.office.always_reply("check", {"target": "bk_1", "customer": "cus_1", "facts": facts})


def change_stay(world, declared=DECLARED, *, booking=(), facts=(), **arguments):
    world.configure(TOOL.format(declared=declared))
    world.grant("change_stay")
    facts_are(world, booking, **dict(facts))
    return world.stage("change_stay", **arguments)
