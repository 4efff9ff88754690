"""Small random models as a user would have them on disk, and LoRAs for them."""

import json

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

WIDTH, WINDOW = 32, 512


def write_model(folder, *, seed=0, other_vocabulary=False, **sizes):
    """It has a token for each byte, and one to end with."""
    letters = sorted(pre_tokenizers.ByteLevel.alphabet(), reverse=other_vocabulary)
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>").save_pretrained(folder)
    sizes = {"hidden_size": WIDTH, "intermediate_size": 64, "num_hidden_layers": 2, **sizes}
    config = LlamaConfig(
        vocab_size=257,
        bos_token_id=256,
        eos_token_id=256,
        num_attention_heads=4,
        max_position_embeddings=WINDOW,
        initializer_range=0.2,
        **sizes,
    )
    torch.manual_seed(seed)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


def write_lora(folder, *, seed=0, width=WIDTH):
    folder.mkdir(parents=True)
    config = {"peft_type": "LORA", "r": 2, "lora_alpha": 2, "target_modules": ["v_proj"]}
    (folder / "adapter_config.json").write_text(json.dumps(config))
    torch.manual_seed(seed)
    module = "base_model.model.model.layers.0.self_attn.v_proj"
    matrices = {
        f"{module}.lora_A.weight": torch.randn(2, width),
        f"{module}.lora_B.weight": torch.randn(width, 2),
    }
    save_file(matrices, folder / "adapter_model.safetensors")
    return str(folder)
