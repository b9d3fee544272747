#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: make_tiny.py FOLDER

Writes a tiny Qwen3 and a text, and what one plain process makes of the two.
"""
import pathlib
import random
import sys

import tokenizers
import torch
import transformers

WORDS, LENGTH, RANKS, STEPS, LEARNING_RATE = 256, 32, 2, 3, 1e-3

folder = pathlib.Path(sys.argv[1])
torch.manual_seed(1)
random.seed(1)

vocabulary = {f"w{number}": number for number in range(WORDS)}
words = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "w0"))
words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words)
tokenizer.save_pretrained(folder)
tokens = random.choices(range(WORDS), k=STEPS * RANKS * LENGTH)
(folder / "text.txt").write_text(" ".join(f"w{each}" for each in tokens))

model = transformers.Qwen3ForCausalLM(transformers.Qwen3Config(
    vocab_size=WORDS, hidden_size=64, intermediate_size=128, head_dim=16,
    num_hidden_layers=2, num_attention_heads=4, num_key_value_heads=2))
model.save_pretrained(folder)
torch.save(model.state_dict(), folder / "before.pt")

optimizer = torch.optim.AdamW(model.train().parameters(), LEARNING_RATE)
for batch in torch.tensor(tokens).view(STEPS, RANKS, LENGTH):
    model(input_ids=batch, labels=batch).loss.backward()
    optimizer.step()
    optimizer.zero_grad()
torch.save(model.state_dict(), folder / "after.pt")
