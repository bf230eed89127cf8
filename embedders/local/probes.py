"""Fixed texts for setting up and checking a precision, so that neither depends on a user's data."""

from embedders.local.loading import Base
from embedders.recipe import Recipe

PROBE_TEMPLATE = 'The note "[X]" is about [MASK].'

CALIBRATION = (
    "A girl is flying a kite on the beach.",
    "Two cyclists wait at a crossing while a tram rolls past the old market hall.",
    "Central bank holds rates at 4.25% as prices cool",
    "Rescuers reached 37 stranded climbers on Tuesday, the interior ministry said.",
    "How do I get candle wax out of a wool rug?",
    "honestly i wouldn't bother, it's never worked for me",
    "The function returns an error (code 12) when the file is empty!",
    "Thanks.",
    "Der Zug nach Wien fällt heute aus.",
    "The court ruled that the contract, signed in 1998, was no longer binding on either party.",
    "A brown dog sleeps under the kitchen table.",
    "You can freeze the dough, but let it rise again before baking.",
)

CHECK = (
    "A man is painting a fence.",
    "Three ducks swim across a pond.",
    "Storm closes ports along the northern coast",
    "Why does my laptop fan run all night?",
    "I think the second book was far better than the first.",
    "Sales fell by 8 percent in the last quarter.",
    "A woman slices an onion.",
    "The museum reopens in May after two years of repairs.",
)


def probe_recipe(base: Base) -> Recipe:
    """Give a recipe that `base` can run, whatever kind of model it is."""
    recipe = Recipe(base.name, template=PROBE_TEMPLATE)
    if base.decoder:
        return recipe.with_readout("last")
    if base.tokenizer.mask_token is None:
        return recipe.with_readout("mean")
    return recipe
