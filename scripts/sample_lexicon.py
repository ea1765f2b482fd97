"""The words of the sample treebank, grouped so that verbs get objects that suit them.

An irregular noun is `singular/plural`, and a verb `base/past/participle/gerund`, as far as needed.
"""

from dataclasses import dataclass


def split(text):
    return [entry.replace("_", " ") for entry in text.split()]


@dataclass(frozen=True)
class Field:
    """Nouns of one kind, with the words that go with them."""

    nouns: list
    adjectives: list
    modifiers: list
    verbs: list
    particle_verbs: list
    prepositions: dict


def field(*texts, **prepositions):
    return Field(*map(split, texts), {name.strip("_"): to for name, to in prepositions.items()})


FIELDS = {
    "person": field(
        "baker pilot student doctor farmer child/children neighbour editor sailor teacher cook "
        "engineer woman/women man/men guide nurse painter judge singer tourist gardener driver "
        "manager poet librarian visitor lawyer mechanic dancer reporter scientist guard",
        "young tired careful cheerful patient nervous clever famous quiet polite "
        "busy curious proud friendly angry shy",
        "village museum harbour theatre",
        "meet/met/met thank call interview hire help invite follow warn praise visit trust "
        "see/saw/seen photograph recognise",
        "pick_up call_back let/let/let/letting_in",
        from_="place",
    ),
    "document": field(
        "letter report map novel contract poem recipe ticket article diary essay message review "
        "book note story plan list speech",
        "long short strange old boring detailed recent secret dull important clear brilliant odd",
        "travel history weather science research",
        "read/read/read write/wrote/written translate print sign lose/lost/lost copy publish "
        "find/found/found review check finish study understand/understood/understood",
        "hand_in throw/threw/thrown_away tear/tore/torn_up send/sent/sent_back",
        about="topic",
        from_="person",
    ),
    "food": field(
        "apple pie cake salad sandwich omelette pear biscuit pancake loaf/loaves melon dumpling "
        "tomato/tomatoes meal",
        "fresh sweet cold warm delicious small huge cheap stale tasty",
        "breakfast birthday picnic",
        "eat/ate/eaten taste serve buy/bought/bought order share slice prepare sell/sold/sold "
        "bring/brought/brought",
        "wrap/wrapped/wrapped/wrapping_up cut/cut/cut/cutting_up give/gave/given_away",
        from_="place",
    ),
    "device": field(
        "bicycle clock radio camera engine lamp boat piano telescope printer ladder tractor "
        "computer kettle violin watch pump",
        "new old heavy rusty noisy expensive tiny red green modern reliable fragile useless",
        "steel toy plastic",
        "repair build/built/built test borrow sell/sold/sold clean break/broke/broken move "
        "design steal/stole/stolen paint use need inspect",
        "take/took/taken_apart set/set/set/setting_up bring/brought/brought_back",
        in_="place",
    ),
    "place": field(
        "market library station garden kitchen museum harbour school bakery village workshop "
        "hotel theatre office castle factory park hospital farm",
        "crowded empty ancient quiet local large beautiful dark small noisy famous",
        "city island mountain",
        "visit leave/left/left reach explore enter describe search photograph like",
        "clean_up",
        near="landmark",
    ),
    "landmark": field("river bridge lake forest tower coast", "old wide", "", "", ""),
    "topic": field(
        "election storm journey festival war harvest accident experiment flood strike",
        "recent last great",
        "winter summer",
        "",
        "",
    ),
    "event": field("meeting concert storm holiday lecture wedding match", "long last", "", "", ""),
}
THINGS = ("document", "food", "device")

PRONOUNS = [("I", "me", "my"), ("you", "you", "your"), ("he", "him", "his")]
PRONOUNS += [("she", "her", "her"), ("we", "us", "our"), ("they", "them", "their")]
GIVEN_NAMES = split(
    "Amara Bruno Chen Dalia Emil Farah Goran Hana Ivo Jonas Keiko Lena Mateo Nadia Omar Priya "
    "Rosa Samir Tomas Uma Viktor Wanda Yusuf Zoë Inés Kofi Maya Noor"
)
FAMILY_NAMES = split("Okafor Lindqvist Moreau Tanaka Novak Haddad Silva Kowalski Reyes Müller Osei")
TOWNS = split(
    "Lisbon Nairobi Oslo Kyoto Lima Cairo Dublin Quito Hanoi Prague Toronto Accra Kraków Naples "
    "Portugal Kenya Norway Peru Canada Cape_Town Buenos_Aires Hong_Kong"
)
BODIES = split("University Museum Council Library Hospital Orchestra Observatory")
DAYS = split("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
NUMBERS = split("two three four five six ten twelve 15 20 40")

INTRANSITIVE = split(
    "arrive laugh wait work sleep/slept/slept smile sing/sang/sung complain travel/travelled/"
    "travelled/travelling rest dance stay return swim/swam/swum/swimming leave/left/left cook"
)
DITRANSITIVE = split("give/gave/given send/sent/sent show/showed/shown offer lend/lent/lent")
SAYING = split(
    "say/said/said think/thought/thought know/knew/known believe hear/heard/heard notice report"
)
CONTROL = split("want try hope decide refuse promise plan/planned/planned/planning agree")
OBJECT_CONTROL = split("ask tell/told/told persuade remind allow")
STATIVE = split("need like trust understand recognise know believe want think notice hear")
MODALS = split("will can should must might would could")
MANNER = split("quickly quietly carefully again slowly happily early together")
FREQUENCY = split("often never always rarely also sometimes finally")
DEGREE = split("very rather quite too really")
CONNECTIVES = split("however later fortunately meanwhile suddenly")
SUBORDINATORS = split("because although while if after before since")
