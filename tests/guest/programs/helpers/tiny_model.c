// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Writes a LLaMA model of 3 MiB with seeded random weights. It talks nonsense,
 * but the same nonsense wherever its layers run.
 */
#include <ggml.h>
#include <gguf.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	LAYERS = 4,
	WIDTH = 128,
	HIDDEN = 256,
	HEADS = 4,
	CONTEXT = 256,
	/* The vocabulary: three markers, every byte, then numbered words. */
	FIRST_BYTE = 3,
	FIRST_WORD = FIRST_BYTE + 256,
	TOKENS = 512,
	ARENA_BYTES = 8 << 20,
};

enum token_type {
	TOKEN_NORMAL = 1,
	TOKEN_CONTROL = 3,
	TOKEN_BYTE = 6
};

struct model {
	struct ggml_context *arena;
	struct gguf_context *file;
	unsigned short seed[3];
};

static float *add_tensor(struct model *model, const char *prefix,
			 const char *name, int columns, int rows)
{
	struct ggml_tensor *tensor =
		ggml_new_tensor_2d(model->arena, GGML_TYPE_F32, columns, rows);

	ggml_format_name(tensor, "%s%s.weight", prefix, name);
	gguf_add_tensor(model->file, tensor);
	return tensor->data;
}

static float *add_matrix(struct model *model, const char *prefix,
			 const char *name, int columns, int rows)
{
	float *weights = add_tensor(model, prefix, name, columns, rows);

	for (int i = 0; i < columns * rows; i++)
		weights[i] = (float)(erand48(model->seed) - 0.5) / 2;
	return weights;
}

static void add_norm(struct model *model, const char *prefix, const char *name)
{
	float *weights = add_tensor(model, prefix, name, WIDTH, 1);

	for (int i = 0; i < WIDTH; i++)
		weights[i] = 1;
}

static void add_layer(struct model *model, int layer)
{
	char prefix[16];

	snprintf(prefix, sizeof(prefix), "blk.%d.", layer);
	add_norm(model, prefix, "attn_norm");
	add_matrix(model, prefix, "attn_q", WIDTH, WIDTH);
	add_matrix(model, prefix, "attn_k", WIDTH, WIDTH);
	add_matrix(model, prefix, "attn_v", WIDTH, WIDTH);
	add_matrix(model, prefix, "attn_output", WIDTH, WIDTH);
	add_norm(model, prefix, "ffn_norm");
	add_matrix(model, prefix, "ffn_gate", WIDTH, HIDDEN);
	add_matrix(model, prefix, "ffn_up", WIDTH, HIDDEN);
	add_matrix(model, prefix, "ffn_down", HIDDEN, WIDTH);
}

static void add_weights(struct model *model)
{
	float *output;

	add_matrix(model, "", "token_embd", WIDTH, TOKENS);
	for (int layer = 0; layer < LAYERS; layer++)
		add_layer(model, layer);
	add_norm(model, "", "output_norm");

	/* Only words score, so the output is printable and never ends early. */
	output = add_matrix(model, "", "output", WIDTH, TOKENS);
	for (int i = 0; i < WIDTH * FIRST_WORD; i++)
		output[i] = 0;
}

static void add_vocabulary(struct gguf_context *file)
{
	static char spellings[TOKENS][16];
	const char *tokens[TOKENS] = { "<unk>", "<s>", "</s>" };
	int32_t types[TOKENS] = { TOKEN_CONTROL, TOKEN_CONTROL, TOKEN_CONTROL };

	for (int i = FIRST_BYTE; i < TOKENS; i++) {
		bool word = i >= FIRST_WORD;

		/* U+2581 is how this tokenizer spells a space. */
		snprintf(spellings[i], sizeof(spellings[i]),
			 word ? "\u2581w%d" : "<0x%02X>", i - FIRST_BYTE);
		tokens[i] = spellings[i];
		types[i] = word ? TOKEN_NORMAL : TOKEN_BYTE;
	}
	gguf_set_val_str(file, "tokenizer.ggml.model", "llama");
	gguf_set_arr_str(file, "tokenizer.ggml.tokens", tokens, TOKENS);
	gguf_set_arr_data(file, "tokenizer.ggml.token_type", GGUF_TYPE_INT32,
			  types, TOKENS);
}

static void add_shape(struct gguf_context *file)
{
	gguf_set_val_str(file, "general.architecture", "llama");
	gguf_set_val_u32(file, "llama.block_count", LAYERS);
	gguf_set_val_u32(file, "llama.context_length", CONTEXT);
	gguf_set_val_u32(file, "llama.embedding_length", WIDTH);
	gguf_set_val_u32(file, "llama.feed_forward_length", HIDDEN);
	gguf_set_val_u32(file, "llama.attention.head_count", HEADS);
	gguf_set_val_f32(file, "llama.attention.layer_norm_rms_epsilon", 1e-5F);
}

int main(int argc, char **argv)
{
	struct ggml_init_params arena = { .mem_size = ARENA_BYTES };
	struct model model = { .seed = { 1, 2, 3 } };
	bool written;

	if (argc != 2) {
		fprintf(stderr, "usage: %s FILE\n", argv[0]);
		return EXIT_FAILURE;
	}

	model.arena = ggml_init(arena);
	model.file = gguf_init_empty();
	add_shape(model.file);
	add_vocabulary(model.file);
	add_weights(&model);
	written = gguf_write_to_file(model.file, argv[1], false);

	gguf_free(model.file);
	ggml_free(model.arena);
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
