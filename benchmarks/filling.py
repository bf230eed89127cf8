"""T5's beam search against a naive one, and its time and memory at full width."""

import argparse
import resource
from collections.abc import Sequence

import torch

import prompt_search
from benchmarks.setting import timed
from embedders.devices import choose_device
from generators.filling import FILLS_A_BEAM, GAPS, LONGEST, Filler
from generators.t5 import DEFAULT_T5, ORDERS, shown


@torch.inference_mode()
def naive_search(filler: Filler, examples: Sequence[Sequence[str]], width: int) -> list[list[str]]:
    """The whole model's own forward pass for each beam at each step, with the examples batched."""
    model, sentinels, end = filler.model, filler.sentinels, filler.tokenizer.eos_token_id
    prompts = {"input_ids": [filler.prompt(parts) for parts in examples]}
    inputs = filler.tokenizer.pad(prompts, return_tensors="pt").to(model.device)
    beams, whole, wanted = [(0.0, sentinels[:1])], [], FILLS_A_BEAM * width
    for _ in range(1, LONGEST):
        grown = []
        for score, tokens in beams:
            past = torch.tensor([[model.config.decoder_start_token_id, *tokens]] * len(examples))
            logits = model(
                **inputs, decoder_input_ids=past.to(model.device), use_cache=False
            ).logits
            totals = score + logits[:, -1].log_softmax(1).mean(0).cpu()
            opened = sum(token in sentinels for token in tokens)
            likeliest = totals[filler.words].topk(width).indices
            allowed = [filler.words[place] for place in likeliest]
            if opened == GAPS:
                whole.append((float(max(totals[sentinels[GAPS]], totals[end])), tokens))
            else:
                allowed.append(sentinels[opened])
            grown += [(float(totals[token]), [*tokens, token]) for token in allowed]
        beams, whole = sorted(grown, reverse=True)[:width], sorted(whole, reverse=True)[:wanted]
        if len(whole) == wanted and beams[0][0] < whole[-1][0]:
            break
    return [filler.spell(tokens) for _, tokens in whole]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--t5", default=DEFAULT_T5)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--beams", type=int, default=8, help="of the comparison")
    parser.add_argument("--wide", type=int, nargs="*", default=[50], help="of ours alone")
    args = parser.parse_args()

    filler = Filler(args.t5, choose_device(args.device))
    examples = [shown(example, ORDERS[0]) for example in prompt_search.read_examples()]
    ours, fills = timed(lambda: filler.search(examples, args.beams))
    naive, expected = timed(lambda: naive_search(filler, examples, args.beams))
    print(f"{args.t5}, {len(examples)} examples, {args.beams} beams")
    print(f"ours {ours:.1f} s, naive {naive:.1f} s: {naive / ours:.1f}× faster")
    print("the same fills" if fills == expected else "other fills", flush=True)
    for width in args.wide:
        seconds, fills = timed(lambda width=width: filler.search(examples, width))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{width} beams: {len(fills)} fills in {seconds:.0f} s, peak {peak:.1f} GB", flush=True
        )


if __name__ == "__main__":
    main()
