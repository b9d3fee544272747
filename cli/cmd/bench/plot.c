// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Latency and bandwidth by size, as an SVG with two panels. */
#include "cmd/bench/output.h"

#include <math.h>

#define PANEL_WIDTH 370
#define PANEL_HEIGHT 260
#define MARGIN 75
#define LINEAR_TICKS 5

static const struct series {
	const char *wire;
	const char *label;
	const char *colour;
} all_series[] = { { "rdma", "RDMA", "#0b62c4" }, { "tcp", "TCP", "#c2570c" } };

/* Sizes are in powers of two; on a logarithmic panel, values are in powers of ten. */
struct panel {
	const char *title;
	const char *suffix;
	bool logarithmic;
	double left;
	double least_size, most_size, least, most;
};

static const char *xml_text(const char *text)
{
	char *escaped = scratch(strlen("&#38;") * strlen(text) + 1),
	     *end = escaped;

	for (; *text; text++)
		end += sprintf(end, strchr("<>&\"'", *text) ? "&#%d;" : "%c",
			       *text);
	return escaped;
}

static const char *label(double x, double y, const char *anchor,
			 const char *text)
{
	return format(
		"<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>", x,
		y, anchor, xml_text(text));
}

static double x_of(const struct panel *panel, double size)
{
	return panel->left +
	       PANEL_WIDTH * (size - panel->least_size) /
		       fmax(1, panel->most_size - panel->least_size);
}

static double y_of(const struct panel *panel, double value)
{
	return MARGIN + PANEL_HEIGHT * (panel->most - value) /
				(panel->most - panel->least);
}

static bool read_point(const struct panel *panel, const struct series *series,
		       json_object *row, double *size, double *value)
{
	*size = get_real(row, "bytes");
	*value = get_real(row, format("%s_%s", series->wire, panel->suffix));
	if (!(*size >= 1 && *value > 1e-12 && *value < 1e12))
		return false;
	*size = log2(*size);
	if (panel->logarithmic)
		*value = log10(*value);
	return true;
}

static void find_ranges(struct panel *panel, json_object *rows)
{
	double size, value, step;
	json_object *row;
	bool first = true;

	for (size_t i = 0; i < ARRAY_SIZE(all_series); i++) {
		for_each_item(row, rows) {
			if (!read_point(panel, &all_series[i], row, &size,
					&value))
				continue;
			panel->least_size =
				first ? size : fmin(panel->least_size, size);
			panel->most_size = fmax(panel->most_size, size);
			panel->least = first ? value :
					       fmin(panel->least, value);
			panel->most = first ? value : fmax(panel->most, value);
			first = false;
		}
	}
	if (panel->logarithmic || first) {
		panel->least = floor(panel->least);
		panel->most = floor(panel->most) + 1;
		return;
	}
	step = pow(10, floor(log10(panel->most / LINEAR_TICKS)));
	panel->least = 0;
	panel->most =
		ceil(panel->most / LINEAR_TICKS / step) * step * LINEAR_TICKS;
}

static void draw_axes(struct list *svg, const struct panel *panel)
{
	int ticks = panel->logarithmic ? (int)(panel->most - panel->least) :
					 LINEAR_TICKS;
	int step = 1 + (int)(panel->most_size - panel->least_size) / 6;

	list_add(svg, label(panel->left, MARGIN - 12, "start", panel->title));
	for (int tick = 0; tick <= ticks; tick++) {
		double value = panel->least +
			       (panel->most - panel->least) * tick / ticks;

		list_add(svg,
			 format("<path d=\"M%.1f %.1fh%d\" stroke=\"#ddd\"/>",
				panel->left, y_of(panel, value), PANEL_WIDTH));
		list_add(svg,
			 label(panel->left - 8, y_of(panel, value) + 4, "end",
			       format("%g", panel->logarithmic ?
						    pow(10, value) :
						    value)));
	}
	for (int size = (int)ceil(panel->least_size); size <= panel->most_size;
	     size += step)
		list_add(svg,
			 label(x_of(panel, size), MARGIN + PANEL_HEIGHT + 20,
			       "middle", byte_size(exp2(size))));
}

static void draw_series(struct list *svg, const struct panel *panel,
			const struct series *series, json_object *rows)
{
	struct list points = {};
	double size, value;
	json_object *row;

	for_each_item(row, rows) {
		if (!read_point(panel, series, row, &size, &value))
			continue;
		list_add(&points, format("%.1f,%.1f", x_of(panel, size),
					 y_of(panel, value)));
		list_add(
			svg,
			format("<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" fill=\"%s\"/>",
			       x_of(panel, size), y_of(panel, value),
			       series->colour));
	}
	list_add(
		svg,
		format("<polyline points=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"2\"/>",
		       list_join(&points, " "), series->colour));
}

const char *result_svg(json_object *result)
{
	const int width = 2 * PANEL_WIDTH + 3 * MARGIN,
		  height = PANEL_HEIGHT + MARGIN + 45;
	struct panel panels[] = {
		{ "Latency, half a round trip (us)", "latency_us", true,
		  .left = MARGIN },
		{ "Bandwidth (Gb/s)", "gbps", false,
		  .left = PANEL_WIDTH + 2 * MARGIN },
	};
	json_object *rows = get_value(result, "rows");
	struct list svg = {};

	list_add(
		&svg,
		format("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" font-family=\"sans-serif\" font-size=\"13\">",
		       width, height));
	list_add(&svg, "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>");
	list_add(&svg, label(MARGIN, 28, "start", result_title(result)));
	for (size_t i = 0; i < ARRAY_SIZE(all_series); i++)
		list_add(&svg,
			 format("<g fill=\"%s\" font-weight=\"bold\">%s</g>",
				all_series[i].colour,
				label(width - MARGIN - 50 * (1.0 - i), 28,
				      "end", all_series[i].label)));
	for (size_t i = 0; i < ARRAY_SIZE(panels); i++) {
		find_ranges(&panels[i], rows);
		draw_axes(&svg, &panels[i]);
		for (size_t j = 0; j < ARRAY_SIZE(all_series); j++)
			draw_series(&svg, &panels[i], &all_series[j], rows);
	}
	list_add(&svg, "</svg>\n");
	return list_join(&svg, "\n");
}
