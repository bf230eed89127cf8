"""Templates: text with one [X] for the sentence and, for a masked model, a [MASK] or more."""

from embedders.errors import TemplateError

SENTENCE = "[X]"
MASK = "[MASK]"
PAPER_TEMPLATE = 'This sentence : "[X]" means [MASK].'
PAPER_PARTNER = 'This sentence of "[X]" means [MASK].'
"""The paper trains on this template and `PAPER_TEMPLATE` as a pair."""
EOL_TEMPLATE = 'This sentence : "[X]" means in one word:"'
"""This is PromptEOL's template for a decoder, which is read at the last token."""
EOL_PARTNER = 'This text : "[X]" means in one word:"'


def as_template(prompt: str) -> str:
    """Turn a prompt into a template. A prompt without [X] is a prefix, so [X] is appended."""
    return unescaped(prompt if SENTENCE in prompt else prompt + SENTENCE)


def unescaped(template: str) -> str:
    """On a command line, and in a file with a template a line, a line break is written \\n."""
    return template.replace("\\n", "\n")


def check_template(template: str, *, masked: bool = True) -> None:
    """Refuse a template that lacks a place for the sentence or the mask, or has two sentences."""
    count = template.count(SENTENCE)
    if count != 1:
        fault = f"needs exactly one {SENTENCE}, and has {count or 'none'}"
        raise template_error(template, fault)
    if masked and MASK not in template:
        raise template_error(template, f"needs a {MASK}, and has none")


def template_error(template: str, fault: str, correct: str = PAPER_TEMPLATE) -> TemplateError:
    return TemplateError(f"The template {template!r} {fault}. A correct one: {correct}")
