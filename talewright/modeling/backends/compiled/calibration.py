"""Which columns of a matrix must be rounded with care: those whose inputs are large.

For four bits, knowing that takes away about a third of the loss.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from talewright.modeling.backends.compiled.kernels.jit import Floats1

SAMPLE = """\
The ferry was late again. "Forty minutes," Ines said, and shook the rain from her coat. "Do you \
think they've forgotten us?"

He didn't answer. Out beyond the harbour wall, a light blinked twice and went dark; somewhere a \
dog began to bark. I remember thinking that we could still turn back, and that neither of us would.

> You open the letter. It is dated 14 March 1922, and it explains why the mine was closed."""

_WIDENED_WEIGHTS = 2**21


def calibrate(
    network: PreTrainedModel, tokens: list[int], quantise: Callable[[str, Floats1], None]
) -> None:
    """Read `tokens`, and pass on each layer's linear modules with the importance of their columns.

    A module is finished with by then, so the weights are fetched from disk only once.
    """

    def forward(name: str, module: nn.Linear, inputs: Tensor) -> Tensor:
        pieces = torch.split(module.weight, max(1, _WIDENED_WEIGHTS // module.in_features))
        outputs = torch.cat([inputs @ rows.float().T for rows in pieces], -1)
        if module.bias is not None:
            outputs += module.bias
        # Models give their first token huge values, which say nothing about the other tokens.
        energies = inputs[0, 1:].square().mean(0).numpy()
        # So short a sample leaves some columns idle that another text would use.
        quantise(name, energies + np.median(energies) / 10)
        return outputs

    body = network.model
    for name, module in body.named_modules(prefix="model"):
        if isinstance(module, nn.Linear):
            module.forward = partial(forward, name, module)  # type: ignore[method-assign]
    with torch.inference_mode():
        body(inputs_embeds=body.embed_tokens(torch.tensor([tokens])).float(), use_cache=False)
    for module in body.modules():
        # The cycle through `forward` would keep the weights alive.
        vars(module).pop("forward", None)
