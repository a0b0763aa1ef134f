"""A tiny GPT-2 on ragged batches. The arguments are the lengths to pad them to, if any."""

import sys

import torch
import transformers

buckets = [int(word) for word in sys.argv[1:]]
config = transformers.GPT2Config(
    vocab_size=32, n_positions=128, n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0
)
model = torch.compile(transformers.GPT2Model(config).eval(), backend="eager", dynamic=False)

with torch.no_grad():
    for length in (13, 30, 15, 13, 29, 16, 31):
        length = min((bucket for bucket in buckets if bucket >= length), default=length)
        tokens = torch.ones(2, length, dtype=torch.int64)
        model(input_ids=tokens, attention_mask=torch.ones_like(tokens), use_cache=False)
