"""The words and frames of the rule-made pairs. `part` keeps every fourth of each list out of training."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def part(items: Sequence[T], *, held_out: bool) -> list[T]:
    return [item for place, item in enumerate(items) if (place % 4 == 3) == held_out]


def _words(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


AGENTS = _words("""
    dog cat man woman boy girl teacher student doctor nurse lawyer judge farmer horse cow goat fox rabbit lion tiger
    king queen soldier captain pilot driver chef waiter baker artist singer dancer actor writer editor manager clerk
    banker tourist guide coach player referee father mother son daughter uncle aunt officer thief guard prisoner wolf
    sheep bear monkey child baby professor scientist engineer mayor senator president secretary customer owner tenant
    neighbor stranger priest sailor hunter duck mouse bird snake elephant patient reporter witness author assistant
    worker boss company government bank army team police landlord painter plumber musician athlete puppy kitten pig
""")
# The plain form, the past, and the participle where it differs.
VERBS = [
    (forms.split("/") * 2)[:2] + forms.split("/")[-1:]
    for forms in _words("""
    chase/chased follow/followed push/pushed pull/pulled help/helped call/called watch/watched kick/kicked
    bite/bit/bitten see/saw/seen hit/hit catch/caught teach/taught pay/paid feed/fed find/found beat/beat/beaten
    thank/thanked blame/blamed praise/praised hire/hired fire/fired visit/visited attack/attacked rescue/rescued
    warn/warned invite/invited carry/carried lift/lifted wash/washed scare/scared sue/sued arrest/arrested
    trust/trusted admire/admired avoid/avoided ignore/ignored interview/interviewed photograph/photographed
    protect/protected question/questioned recommend/recommended support/supported advise/advised defeat/defeated
    love/loved hate/hated hear/heard hold/held lead/led forgive/forgave/forgiven choose/chose/chosen kill/killed
    insult/insulted cheat/cheated save/saved serve/served train/trained examine/examined approach/approached
    replace/replaced surprise/surprised accuse/accused remember/remembered tickle/tickled paint/painted
""")
]
RELATIONS = _words("""
    is_taller_than is_older_than is_behind is_faster_than sits_behind runs_after works_for shouts_at is_afraid_of
    gave_a_book_to sold_a_car_to is_heavier_than owes_money_to sent_a_letter_to laughs_at is_stronger_than
    stands_in_front_of threw_the_ball_to is_bigger_than borrowed_money_from arrived_before points_at is_above
    earns_more_than reports_to is_younger_than stole_a_bag_from jumps_over waits_for is_smaller_than lied_to reads_to
""")
ACTIONS = _words("""
    sleeping running eating singing working smiling swimming reading cooking dancing crying waiting driving talking
    happy tired hungry angry ready late sick alone outside at_home asleep awake busy rich famous afraid guilty wet
    wearing_a_hat holding_a_cup playing_chess riding_a_bike coming leaving listening winning safe married here tall
""")
PLACES = _words("""
    in_the_park in_the_kitchen on_the_beach at_the_station in_the_garden in_the_office at_the_airport on_the_bridge
    in_the_forest at_the_hospital in_the_library on_the_roof in_the_desert at_the_museum in_the_church on_the_farm
    in_the_bedroom at_the_zoo in_the_stadium on_the_train in_the_basement at_the_market in_the_restaurant on_a_boat
""")
TIMES = _words("""
    today yesterday on_Monday last_week this_morning at_noon again in_the_evening last_year at_night once_more on_Friday
""")
COLOURS = _words("red blue green yellow black white brown purple pink orange gray silver")
THINGS = _words("""
    car shirt door house ball hat bag dress bike box chair cup coat boat flag book wall truck table phone lamp fence
    tent bottle jacket window kite scarf
""")
GOODS = _words("""
    apples books cars tickets chairs dogs letters rooms students coins bottles horses photos eggs boxes shirts
    employees pages songs trees stamps keys computers plates
""")
OPPOSITES = [
    pair.split("/")
    for pair in _words("""
    open/closed hot/cold big/small full/empty clean/dirty wet/dry new/old heavy/light cheap/expensive long/short
    fast/slow loud/quiet hard/soft strong/weak wide/narrow thick/thin safe/dangerous bright/dark high/low
    inside/outside upstairs/downstairs beautiful/ugly smooth/rough real/fake good/bad huge/tiny broken/intact
    modern/ancient
""")
]
NUMBER_WORDS = _words("""
    two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty sixty eighty ninety
    thirteen
""")
CITIES = _words("""
    Paris London Rome Berlin Madrid Tokyo Chicago Boston Moscow Sydney Dublin Vienna Canada France Spain Brazil China
    India Egypt Mexico Texas Japan Italy Germany
""")
FIRST_NAMES = _words("""
    John Mary Peter Anna Paul Susan David Alice Tom Sarah Bob Emma James Laura Mike Kate George Helen Frank Lucy
""")

NUMBER_FRAMES = [
    "the {agent} has {x} {goods}",
    "the {agent} bought {x} {goods}",
    "there are {x} {goods}",
    "the {agent} counted {x} {goods}",
    "the {thing} costs {x} dollars",
    "the {agent} is {x} years old",
    "the {agent} waited {x} minutes",
    "the {thing} weighs {x} pounds",
    "{x} {goods} were sold",
    "the {agent} walked {x} miles",
    "the {agent} paid {x} euros for the {thing}",
    "the trip took {x} hours",
    "the {agent} scored {x} points",
    "prices rose by {x} percent",
    "the {agent} stays in room {x}",
    "{x} people signed the letter",
    "the {thing} is {x} meters long",
    "the {agent} lost {x} {goods}",
    "the meeting lasted {x} days",
    "the {agent} ordered {x} new {goods}",
]
NAME_FRAMES = [
    "{x} is {action}",
    "{x} won the race",
    "the {agent} was born in {x}",
    "{x} wrote the report",
    "the {agent} is called {x}",
    "{x} bought the {thing}",
    "the {thing} belongs to {x}",
    "the prize was given to {x}",
    "{x} is the new {agent}",
    "the {agent} lives in {x}",
    "the {agent} married {x}",
    "the {agent} moved to {x}",
    "{x} opened the {thing}",
    "the {thing} was made by {x}",
    "the capital is {x}",
    "{x} arrived first",
]
NEGATION_FRAMES = [
    ("the {agent} is {action}", "the {agent} is not {action}"),
    ("the {agent} was {action}", "the {agent} wasn't {action}"),
    ("the {agent} {past} the {other}", "the {agent} did not {verb} the {other}"),
    ("the {agent} has {done} the {other}", "the {agent} has not {done} the {other}"),
    ("the {agent} {verbs} the {other}", "the {agent} doesn't {verb} the {other}"),
    ("the {agent} can {verb} the {other}", "the {agent} cannot {verb} the {other}"),
    ("the {agent} {past} the {other}", "the {agent} never {past} the {other}"),
    ("the {agent} will {verb} the {other}", "the {agent} will not {verb} the {other}"),
    ("there is a {thing}", "there is no {thing}"),
    ("someone is {action}", "nobody is {action}"),
    ("the {agent} has some {goods}", "the {agent} has no {goods}"),
    ("the {agent} was {done}", "the {agent} was not {done}"),
    ("the {agent} {verbs} the {other}", "the {agent} does not {verb} the {other}"),
    ("the {agent} is {action}", "the {agent} isn't {action}"),
    ("the {agent} {past} the {other}", "the {agent} didn't {verb} the {other}"),
    ("the {agent} could {verb} the {other}", "the {agent} couldn't {verb} the {other}"),
]
# Frames in one group say the same thing.
ROLE_FRAMES = [
    ("{a} {verbs} {b}", "{b} is {done} by {a}"),
    ("{a} {past} {b}", "{b} was {done} by {a}"),
    ("{a} {relation} {b}",),
    ("{a} has {done} {b}", "{b} has been {done} by {a}"),
    ("{a} is {doing} {b}", "{b} is being {done} by {a}"),
    ("{a} will {verb} {b}", "{b} will be {done} by {a}"),
    ("{a} quickly {past} {b}", "{a} {past} {b} quickly"),
    ("we know that {a} {past} {b}",),
    ("{a} tried to {verb} {b}",),
    ("they said {a} {verbs} {b}",),
    ("it was {a} who {past} {b}", "{a} {past} {b}"),
    ("{a} wants to {verb} {b}",),
]
