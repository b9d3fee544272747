// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv plan: sizes the cabling, the switches and the uplink. */
#include "cmd/commands.h"
#include "cmd/plan/frr.h"
#include "cmd/plan/model.h"
#include "model/topology.h"
#include "util/options.h"
#include "util/quantity.h"

#include <math.h>

#define MAX_ONE_SWITCH_NODES 7
#define MAX_MESH_PORTS 8
#define LEAST_USB4_GBPS 20
#define MOST_USB4_GBPS 80
/* What an all-reduce reaches of a healthy link, and of USB4 on AMD. */
#define BUS_EFFICIENCY 0.88
#define USB4_EFFICIENCY 0.5
#define TEXT_INGEST_GBPS 4
#define RELOAD_BURST_GBPS 40
#define TCP_OVERHEAD 1.06

enum link {
	LINK_ROCE,
	LINK_USB4,
	LINK_INFINIBAND
};
enum workload {
	WORK_INFERENCE,
	WORK_TEXT,
	WORK_IMAGE,
	WORK_VIDEO
};

static const char *const link_names[] = { "roce", "usb4", "infiniband", NULL };
static const char *const workload_names[] = { "inference", "text", "image",
					      "video", NULL };
static const double uplink_rates[] = { 10, 25, 100, 200, 400, 800 };

struct cluster {
	enum link link;
	enum workload workload;
	long nodes, gpus, ports, switch_ports;
	double gbps, busbw, ingest_per_gpu;
	struct model model;
	double checkpoint_gb;
	double uplink_gbps;
	long uplinks, flows;
	/* No leaves unless the fabric is leaf-spine. */
	struct clos clos;
};

static long divide_up(long a, long b)
{
	return (a + b - 1) / b;
}

/* As many links up as down, so the fabric is not oversubscribed. */
static void design_clos(struct cluster *cluster)
{
	struct clos *clos = &cluster->clos;
	long down = cluster->switch_ports / 2;

	clos->leaves = divide_up(cluster->nodes, down) > 2 ?
			       divide_up(cluster->nodes, down) :
			       2;
	clos->nodes_per_leaf = divide_up(cluster->nodes, clos->leaves);
	for (clos->spines = 2;
	     clos->spines <= down && clos->leaves <= MAX_LEAVES;
	     clos->spines++) {
		clos->links = divide_up(clos->nodes_per_leaf, clos->spines);
		if (clos->leaves * clos->links <= cluster->switch_ports &&
		    clos->nodes_per_leaf + clos->spines * clos->links <=
			    cluster->switch_ports)
			return;
	}
	die("%ld nodes do not fit two tiers of %ld-port switches; give a larger --switch-ports",
	    cluster->nodes, cluster->switch_ports);
}

static void plan_usb4(json_object *fabric, struct list *advice,
		      const struct cluster *cluster)
{
	long nodes = cluster->nodes, per_pair = cluster->ports / (nodes - 1);

	if (!per_pair && cluster->ports < 2)
		die("hosts with one USB4 port can only form a pair");
	if (!per_pair && nodes > MAX_MAPPED_HOSTS)
		die("a USB4 ring has at most %d hosts; use --link roce",
		    MAX_MAPPED_HOSTS);
	if (!per_pair) {
		put_text(fabric, "topology", "ring");
		put_whole(fabric, "cables", nodes);
		list_add(
			advice,
			format("Cable each node to the next, and node%ld to node1.",
			       nodes));
		list_add(
			advice,
			format("Neighbours relay for the others, so keep ranks in ring order (tbv env --hosts). A mesh would need %ld ports each.",
			       nodes - 1));
		return;
	}
	put_text(fabric, "topology", nodes == 2 ? "direct" : "mesh");
	put_whole(fabric, "cables", per_pair * nodes * (nodes - 1) / 2);
	for (long a = 1; a <= nodes; a++)
		for (long b = a + 1; b <= nodes; b++)
			list_add(advice,
				 format("node%ld to node%ld: %s, %g Gb/s", a, b,
					plural(per_pair, "cable"),
					per_pair * cluster->gbps));
}

static void plan_leaf_spine(json_object *fabric, struct list *advice,
			    struct cluster *cluster)
{
	const struct clos *clos = &cluster->clos;

	design_clos(cluster);
	put_text(fabric, "topology", "leaf-spine");
	put_whole(fabric, "cables",
		  cluster->nodes + clos->leaves * clos->spines * clos->links);
	put_whole(fabric, "switches", clos->leaves + clos->spines);
	put_whole(fabric, "leaves", clos->leaves);
	put_whole(fabric, "spines", clos->spines);
	list_add(
		advice,
		format("%ld leaves with up to %ld nodes each, and %ld spines; %s from each leaf to each spine.",
		       clos->leaves, clos->nodes_per_leaf, clos->spines,
		       plural(clos->links, "link")));
	if (cluster->link == LINK_ROCE)
		list_add(
			advice,
			"Route it with unnumbered BGP and ECMP: --frr leaf1 prints a switch's configuration. The nodes of leaf N take 10.1.N.0/24, with the gateway 10.1.N.254.");
	if (cluster->nodes <= 16 && cluster->nodes <= cluster->switch_ports)
		list_add(
			advice,
			"At this size one switch also works; leaf-spine pays if the cluster will grow.");
}

static void plan_fabric(json_object *fabric, struct cluster *cluster)
{
	bool switched = cluster->link != LINK_USB4 && cluster->nodes > 2;
	struct list advice = {};

	put_whole(fabric, "switches", switched);
	if (cluster->link == LINK_USB4) {
		plan_usb4(fabric, &advice, cluster);
	} else if (cluster->nodes > MAX_ONE_SWITCH_NODES ||
		   cluster->nodes > cluster->switch_ports) {
		plan_leaf_spine(fabric, &advice, cluster);
	} else {
		put_text(fabric, "topology", switched ? "switch" : "direct");
		put_whole(fabric, "cables", switched ? cluster->nodes : 1);
	}
	if (cluster->link == LINK_INFINIBAND)
		list_add(&advice,
			 "Run a subnet manager on one node or switch.");
	else if (switched)
		list_add(
			&advice,
			"Make every hop lossless: MTU 9000, DSCP 26 to priority 3, PFC and ECN.");
	list_add(&advice, "Keep SSH, BMCs and NTP on a network of their own.");
	put_real(fabric, "busbw_gbytes", cluster->busbw);
	put_real(fabric, "internal_gbps", cluster->nodes * cluster->busbw * 8);
	put_words(fabric, "advice", advice.item);
}

static void plan_uplink(json_object *uplink, struct cluster *cluster)
{
	double need = cluster->workload == WORK_TEXT ? TEXT_INGEST_GBPS : 0;
	/* Even without ingest, models and checkpoints have to get in. */
	double least = cluster->link == LINK_USB4 ? uplink_rates[0] :
						    uplink_rates[1];
	size_t rate = 0;

	if (cluster->workload >= WORK_IMAGE)
		need = cluster->nodes * cluster->gpus *
		       cluster->ingest_per_gpu * 8;
	while (rate + 1 < ARRAY_SIZE(uplink_rates) &&
	       uplink_rates[rate] < fmax(need, least))
		rate++;
	cluster->uplink_gbps = cluster->uplink_gbps ?: uplink_rates[rate];
	cluster->uplinks =
		cluster->uplinks ?:
			(long)fmax(1, ceil(need / cluster->uplink_gbps));
	cluster->flows = cluster->flows ?: cluster->uplinks;
	put_real(uplink, "ingest_gbps", need);
	put_real(uplink, "reload_burst_gbps", RELOAD_BURST_GBPS);
	put_whole(uplink, "links", cluster->uplinks);
	put_real(uplink, "link_gbps", cluster->uplink_gbps);
	put_whole(uplink, "flows", cluster->flows);
	put_real(uplink, "usable_gbps",
		 fmin(cluster->flows, cluster->uplinks) * cluster->uplink_gbps);
	put_flag(uplink, "enough", get_real(uplink, "usable_gbps") >= need);
}

static void add_transfer(json_object *transfers, const char *what,
			 double gigabytes, double usable_gbps,
			 const struct cluster *cluster)
{
	const double rates[] = { 25, 100, usable_gbps };
	json_object *transfer = append_object(transfers), *times;

	put_text(transfer, "what", what);
	put_real(transfer, "gigabytes", gigabytes);
	put_real(transfer, "fabric_seconds", gigabytes / cluster->busbw);
	times = put_array(transfer, "times");
	for (size_t i = 0;
	     i < ARRAY_SIZE(rates) - (usable_gbps == 25 || usable_gbps == 100);
	     i++) {
		json_object *time = append_object(times);

		put_real(time, "gbps", rates[i]);
		put_real(time, "seconds", gigabytes * 8 / rates[i]);
		put_real(time, "tcp_seconds",
			 gigabytes * 8 / rates[i] * TCP_OVERHEAD);
	}
}

static json_object *make_plan(struct cluster *cluster)
{
	double weights = weights_gb(&cluster->model), usable;
	json_object *plan = new_object(), *transfers;

	put_whole(plan, "nodes", cluster->nodes);
	put_whole(plan, "gpus_per_node", cluster->gpus);
	put_text(plan, "link", link_names[cluster->link]);
	put_real(plan, "link_gbps", cluster->gbps);
	put_text(plan, "workload", workload_names[cluster->workload]);
	put_real(plan, "billion_parameters", cluster->model.billions);
	plan_fit(put_object(plan, "fit"), &cluster->model, cluster->nodes,
		 cluster->workload != WORK_INFERENCE);
	plan_fabric(put_object(plan, "fabric"), cluster);
	plan_uplink(put_object(plan, "uplink"), cluster);
	usable = get_real(get_value(plan, "uplink"), "usable_gbps");
	transfers = put_array(plan, "transfers");
	add_transfer(transfers, "weights", weights, usable, cluster);
	add_transfer(transfers, "checkpoint",
		     cluster->checkpoint_gb ?: 2 * weights, usable, cluster);
	if (cluster->workload != WORK_INFERENCE)
		add_transfer(transfers, "with Adam state",
			     training_gb(&cluster->model), usable, cluster);
	return plan;
}

static void print_uplink(json_object *uplink)
{
	printf("\n%s %lld x %g Gb/s\n", paint(BOLD, "Uplink:"),
	       get_whole(uplink, "links"), get_real(uplink, "link_gbps"));
	printf("  Ingest needs %g Gb/s; checkpoint reloads come in bursts of %g Gb/s.\n",
	       get_real(uplink, "ingest_gbps"),
	       get_real(uplink, "reload_burst_gbps"));
	printf("  With %s it gives %g Gb/s%s; one flow never gets more than one link.\n",
	       plural(get_whole(uplink, "flows"), "flow"),
	       get_real(uplink, "usable_gbps"),
	       get_flag(uplink, "enough") ?
		       "" :
		       paint(RED, ", which is not enough"));
}

static void print_plan(json_object *plan)
{
	json_object *fabric = get_value(plan, "fabric"), *transfer, *time;
	struct list advice = get_words(fabric, "advice");

	printf("%lld nodes with %s each, %s at %g Gb/s, for %s\n\n",
	       get_whole(plan, "nodes"),
	       plural(get_whole(plan, "gpus_per_node"), "GPU"),
	       get_text(plan, "link"), get_real(plan, "link_gbps"),
	       get_text(plan, "workload"));
	printf("%s %s; %s, switches: %lld\n", paint(BOLD, "Fabric:"),
	       get_text(fabric, "topology"),
	       plural(get_whole(fabric, "cables"), "cable"),
	       get_whole(fabric, "switches"));
	for (size_t i = 0; i < advice.count; i++)
		printf("  %s\n", advice.item[i]);
	printf("  At %g GB/s a node, collectives move %g Gb/s; none of it crosses the uplink.\n",
	       get_real(fabric, "busbw_gbytes"),
	       get_real(fabric, "internal_gbps"));
	print_fit(get_value(plan, "fit"));
	print_uplink(get_value(plan, "uplink"));
	printf("\n%s for %gB parameters (TCP at MTU 1500 adds 6%%)\n",
	       paint(BOLD, "Transfers"), get_real(plan, "billion_parameters"));
	for_each_item(transfer, get_value(plan, "transfers")) {
		json_object *times = get_value(transfer, "times");

		printf("  %-16s %6g GB: %6.1f s over the cables; from outside",
		       get_text(transfer, "what"),
		       get_real(transfer, "gigabytes"),
		       get_real(transfer, "fabric_seconds"));
		for (size_t i = 0; (time = json_object_array_get_idx(times, i));
		     i++)
			printf("%s %6.1f s at %g Gb/s", i ? "," : "",
			       get_real(time, "seconds"),
			       get_real(time, "gbps"));
		putchar('\n');
	}
}

static void add_frr(json_object *plan, const struct cluster *cluster,
		    const char *wanted, bool json)
{
	struct list names = switch_names(&cluster->clos);
	json_object *configs = put_object(plan, "frr");

	if (wanted && (!names.count || cluster->link != LINK_ROCE))
		misuse("--frr is for a leaf-spine fabric, which takes --link roce and over %d nodes",
		       MAX_ONE_SWITCH_NODES);
	if (wanted && !same(wanted, "all") && !list_has(&names, wanted))
		misuse("--frr is all or one of %s, not '%s'",
		       list_join(&names, ", "), wanted);
	for (size_t i = 0; i < names.count && cluster->link == LINK_ROCE; i++) {
		const char *config;

		if (wanted && !same(wanted, "all") &&
		    !same(wanted, names.item[i]))
			continue;
		config = frr_config(&cluster->clos, i);
		json_object_object_add(configs, names.item[i],
				       json_object_new_string(config));
		if (wanted && !json)
			printf("%s%s",
			       same(wanted, "all") ? format("! ---- %s ----\n",
							    names.item[i]) :
						     "",
			       config);
	}
}

struct arguments {
	const char *nodes, *workload, *link, *rate, *gpus, *ports,
		*switch_ports, *busbw, *ingest;
	const char *checkpoint, *uplink, *uplinks, *flows;
	struct model_arguments model;
};

/* As a mesh, or as a ring. */
static bool usb4_serves(const struct cluster *cluster)
{
	return cluster->nodes - 1 <= cluster->ports ||
	       (cluster->ports >= 2 && cluster->nodes <= MAX_MAPPED_HOSTS);
}

/* The kind that this host has, if that can serve. Sets a card's rate too. */
static enum link usual_link(const struct cluster *cluster, double *gbps)
{
	const struct device *device = find_device(NULL);
	bool has_usb4 = has_thunderbolt() || (device && is_our_modules(device));

	if (device && device->kind == KIND_CARD) {
		*gbps = *gbps ?: fmax(0, device->gbps);
		return device->infiniband ? LINK_INFINIBAND : LINK_ROCE;
	}
	/* A card's rate, or several GPUs in a node, tell of servers and not of desktops. */
	if (*gbps > MOST_USB4_GBPS ||
	    (!has_usb4 &&
	     (*gbps ? fmod(*gbps, LEAST_USB4_GBPS) != 0 : cluster->gpus > 1)))
		return LINK_ROCE;
	return usb4_serves(cluster) ? LINK_USB4 : LINK_ROCE;
}

static struct cluster read_cluster(const struct arguments *given)
{
	struct cluster cluster = {
		.nodes = option_whole("--nodes", given->nodes, 2, 2, 8192),
		.workload = option_choice("--workload", given->workload,
					  workload_names),
		.gpus = option_whole("--gpus", given->gpus, 1, 1, 1024),
		.ports = option_whole("--ports", given->ports, 2, 1,
				      MAX_MESH_PORTS),
		.switch_ports = option_whole("--switch-ports",
					     given->switch_ports, 32, 4, 128),
		.ingest_per_gpu = option_real("--ingest", given->ingest,
					      GIGABYTES_A_SECOND, 1, 0, 1000),
		.model = read_model(&given->model),
		.gbps = option_real("--rate", given->rate, GIGABITS_A_SECOND, 0,
				    1, 1e4),
		.checkpoint_gb = option_real("--checkpoint", given->checkpoint,
					     GIGABYTES, 0, 0.001, 1e6),
		.uplink_gbps = option_real("--uplink", given->uplink,
					   GIGABITS_A_SECOND, 0, 0.001, 1e4),
		.uplinks =
			option_whole("--uplinks", given->uplinks, 0, 1, 4096),
		.flows = option_whole("--flows", given->flows, 0, 1, 1000000),
	};
	bool usb4;

	if (given->link)
		cluster.link = option_choice("--link", given->link, link_names);
	else
		cluster.link = usual_link(&cluster, &cluster.gbps);
	usb4 = cluster.link == LINK_USB4;
	cluster.gbps = cluster.gbps ?: usb4 ? 40 : 200;
	cluster.busbw = option_real(
		"--busbw", given->busbw, GIGABYTES_A_SECOND,
		cluster.gbps / 8 *
			(usb4 ? USB4_EFFICIENCY *
					 fmax(1, floor((double)cluster.ports /
						       (cluster.nodes - 1))) :
				BUS_EFFICIENCY),
		0.001, 1e4);
	return cluster;
}

int plan_main(int argc, char **argv)
{
	struct arguments given = {};
	const char *frr = NULL;
	bool json = false;
	const struct option_spec options[] = {
		VALUE("nodes", "N", &given.nodes, "default 2"),
		VALUE("workload", "KIND", &given.workload,
		      "inference (default), or training on text, image or video"),
		VALUE("link", "KIND", &given.link,
		      "usb4, roce or infiniband; by default this host's card, or else usb4 up to 8 nodes"),
		VALUE("rate", "GBPS", &given.rate,
		      "of one cable; default 40 for usb4, else 200"),
		VALUE("gpus", "N", &given.gpus, "in each node; default 1"),
		VALUE("ports", "N", &given.ports,
		      "USB4 ports of each node; default 2"),
		VALUE("switch-ports", "N", &given.switch_ports, "default 32"),
		VALUE("busbw", "GB/S", &given.busbw,
		      "as nccl-tests measured it; by default estimated"),
		VALUE("ingest", "GB/S", &given.ingest,
		      "image or video data for each GPU; default 1"),
		VALUE("parameters", "BILLIONS", &given.model.parameters,
		      "of the model; default 70B"),
		VALUE("bytes", "N", &given.model.bytes,
		      "of each parameter; default 2"),
		VALUE("precision", "NAME", &given.model.precision,
		      "in place of --bytes: such as bf16, fp8, int4 or q4_k_m"),
		VALUE("memory", "GB", &given.model.memory,
		      "that the GPUs of a node can use; by default this host's"),
		VALUE("checkpoint", "GB", &given.checkpoint,
		      "default twice the weights"),
		VALUE("uplink", "GBPS", &given.uplink,
		      "the rate of an uplink that you have"),
		VALUE("uplinks", "N", &given.uplinks, "how many of them"),
		VALUE("flows", "N", &given.flows,
		      "TCP connections that share them; default one each"),
		VALUE("frr", "SWITCH", &frr,
		      "print the FRR configuration of leafN, spineN or all"),
		JSON_FLAG(&json),
		{},
	};
	struct cluster cluster;
	json_object *plan;

	parse_options(argc, argv, options);
	cluster = read_cluster(&given);
	plan = make_plan(&cluster);
	add_frr(plan, &cluster, frr, json);
	if (json)
		puts(json_text(plan));
	else if (!frr)
		print_plan(plan);
	return get_flag(get_value(plan, "uplink"), "enough") ? EXIT_SUCCESS :
							       EXIT_FINDING;
}
