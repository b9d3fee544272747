// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the driver's map of hosts, puts them in ring order, and draws them. */
#include "model/topology.h"

#include "util/files.h"
#include "util/process.h"

#define CABLE " --- "
#define NO_CABLE "     "

static const char *const shape_names[] = {
	[SHAPE_RING] = "ring",
	[SHAPE_LINE] = "line",
	[SHAPE_MESH] = "mesh",
	[SHAPE_PARTIAL_MESH] = "partial mesh",
};

/* A line of the driver's file: a GUID, its hops, and its neighbours' GUIDs. */
enum field {
	GUID,
	HOPS,
	FIRST_NEIGHBOUR
};

static int compare_guids(const void *a, const void *b)
{
	return strcmp(((const struct list *)a)->item[GUID],
		      ((const struct list *)b)->item[GUID]);
}

static size_t read_rows(struct list *rows)
{
	struct list lines = split(file_text(USB4_FOLDER "/topology"), "\n");
	size_t count = 0;

	for (size_t i = 0; i < lines.count && count < MAX_MAPPED_HOSTS; i++) {
		rows[count] = split(lines.item[i], " ");
		count += rows[count].count > HOPS;
	}
	qsort(rows, count, sizeof(*rows), compare_guids);
	return count;
}

/* A host that does not relay lists no neighbours, so one end's word will do. */
static bool are_cabled(const struct list *a, const struct list *b)
{
	return a != b &&
	       (list_has(a, b->item[GUID]) || list_has(b, a->item[GUID]));
}

/* Extends the first @length of @order to a walk along cables through all rows. */
static bool walk(const struct list *rows, size_t count, size_t *order,
		 size_t length, bool closed)
{
	unsigned int visited = 0;

	if (length == count)
		return !closed ||
		       are_cabled(&rows[order[0]], &rows[order[count - 1]]);
	for (size_t i = 0; i < length; i++)
		visited |= 1U << order[i];
	for (size_t next = 0; next < count; next++) {
		if (visited & 1U << next ||
		    (length &&
		     !are_cabled(&rows[order[length - 1]], &rows[next])))
			continue;
		order[length] = next;
		if (walk(rows, count, order, length + 1, closed))
			return true;
	}
	return false;
}

static const char *name_of(const struct fabric *fabric, const char *guid)
{
	for (size_t i = 0; i < fabric->peer_count; i++)
		if (same(fabric->peer[i].guid, guid))
			return fabric->peer[i].name;
	return plain(guid);
}

static enum shape shape_of(const struct topology *topology, bool walked,
			   bool closed)
{
	size_t count = topology->count, cables = 0;

	for (size_t i = 0; i < count; i++)
		cables += __builtin_popcount(topology->host[i].neighbours >> i);
	if (count < 3)
		return SHAPE_NONE;
	if (closed && cables == count)
		return SHAPE_RING;
	if (walked && cables == count - 1)
		return SHAPE_LINE;
	return cables == count * (count - 1) / 2 ? SHAPE_MESH :
						   SHAPE_PARTIAL_MESH;
}

struct topology read_topology(const struct fabric *fabric)
{
	struct list rows[MAX_MAPPED_HOSTS];
	struct topology topology = { .count = read_rows(rows) };
	size_t count = topology.count, order[MAX_MAPPED_HOSTS] = {};
	bool closed = count && walk(rows, count, order, 0, true);
	bool walked = closed || walk(rows, count, order, 0, false);

	for (size_t i = 0; i < count && !walked; i++)
		order[i] = i;
	for (size_t i = 0; i < count; i++) {
		struct mapped_host *mapped = &topology.host[i];
		const struct list *row = &rows[order[i]];

		mapped->guid = row->item[GUID];
		mapped->hops = atoi(row->item[HOPS]);
		mapped->name = mapped->hops ? name_of(fabric, mapped->guid) :
					      host_name();
		mapped->relays = mapped->hops ?
					 row->count > FIRST_NEIGHBOUR :
					 !same(module_parameter("relay"), "N");
		for (size_t j = 0; j < count; j++)
			mapped->neighbours |= are_cabled(row, &rows[order[j]])
					      << j;
	}
	topology.shape = shape_of(&topology, walked, closed);
	return topology;
}

void describe_topology(json_object *report, const struct topology *topology)
{
	json_object *description, *hosts;

	if (topology->shape == SHAPE_NONE)
		return;
	description = put_object(report, "topology");
	put_text(description, "shape", shape_names[topology->shape]);
	hosts = put_array(description, "hosts");
	for (size_t i = 0; i < topology->count; i++) {
		const struct mapped_host *mapped = &topology->host[i];
		json_object *host = append_object(hosts);
		struct list neighbours = {};

		for (size_t j = 0; j < topology->count; j++)
			if (mapped->neighbours & 1U << j)
				list_add(&neighbours,
					 plain(topology->host[j].guid));
		put_text(host, "name", mapped->name);
		put_text(host, "guid", mapped->guid);
		put_whole(host, "hops", mapped->hops);
		put_words(host, "neighbours", neighbours.item);
	}
}

static bool are_neighbours(json_object *hosts, size_t a, size_t b)
{
	struct list neighbours =
		get_words(json_object_array_get_idx(hosts, a), "neighbours");

	return list_has(&neighbours,
			get_text(json_object_array_get_idx(hosts, b), "guid"));
}

static void draw_arc(int from, int to)
{
	printf("%*s'", from, "");
	for (int column = from + 1; column < to; column++)
		putchar('-');
	puts("'");
}

/* The hosts stand in a row, and each cable that skips some gets a line below. */
void draw_topology(json_object *description)
{
	json_object *hosts = get_value(description, "hosts");
	size_t count = array_length(hosts);
	int *middle = scratch(count * sizeof(*middle)), column;

	printf("\n%s %s of %zu hosts\n", paint(BOLD, "topology"),
	       get_text(description, "shape"), count);
	column = printf("  ");
	for (size_t i = 0; i < count; i++) {
		json_object *host = json_object_array_get_idx(hosts, i);
		const char *name = get_text(host, "name");

		if (!get_whole(host, "hops"))
			name = format("[%s]", name);
		if (i)
			column += printf(are_neighbours(hosts, i - 1, i) ?
						 CABLE :
						 NO_CABLE);
		middle[i] = column + strlen(name) / 2;
		column += printf("%s", name);
	}
	putchar('\n');
	for (size_t span = 2; span < count; span++)
		for (size_t i = 0; i + span < count; i++)
			if (are_neighbours(hosts, i, i + span))
				draw_arc(middle[i], middle[i + span]);
}

/*
 * A ring with one cable pulled is a line in the same cyclic order. So starting
 * at the lowest GUID, towards its lower neighbour, gives both the same ranks.
 */
const struct mapped_host *ranked(const struct topology *topology, size_t rank)
{
	const struct mapped_host *mapped = topology->host;
	size_t count = topology->count, first = 0;

	for (size_t i = 1; i < count; i++)
		if (strcmp(mapped[i].guid, mapped[first].guid) < 0)
			first = i;
	if (strcmp(mapped[(first + 1) % count].guid,
		   mapped[(first + count - 1) % count].guid) > 0)
		rank = count - rank;
	return &mapped[(first + rank) % count];
}
