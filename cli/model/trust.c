// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the membership and the refusals, and words the remedy for each refusal. */
#include "model/trust.h"

#include "model/fabric.h"
#include "util/files.h"
#include "util/process.h"

#define UDEV_RULE "udev/rules.d/60-tbv-trust.rules"

static bool is_uuid(const char *text)
{
	int length = 0;

	sscanf(text, "%*8x-%*4x-%*4x-%*4x-%*12x%n", &length);
	return length == 36 && !text[length];
}

/* From the words "GUID KEY STATE [NAME]". */
static bool parse_identity(const char **word, size_t count,
			   struct identity *host)
{
	if (count < 3 || count > 4)
		return false;
	host->guid = word[0];
	host->key = same(word[1], "-") ? NULL : word[1];
	host->name = count == 4 ? plain(word[3]) : NULL;
	return has_hex_digits(host->guid, GUID_DIGITS) &&
	       (!host->key || has_hex_digits(host->key, KEY_DIGITS));
}

static bool parse_member(struct list *words, struct membership *membership)
{
	struct list stages = split("arriving forming settled named", " ");

	return parse_identity(
		       words->item + 1, words->count - 1,
		       &membership->member[membership->member_count++]) &&
	       list_has(&stages, words->item[3]);
}

static const char *parse_line(struct list *words, struct membership *membership)
{
	const char *kind = words->item[0];

	if (words->count == 1 && (same(kind, "open") || same(kind, "loading") ||
				  same(kind, "closed"))) {
		membership->closed = !same(kind, "open");
		membership->loading = same(kind, "loading");
		return NULL;
	}
	if (same(kind, "member") ? membership->member_count == MAX_TRUSTED :
				   membership->seats.count == MAX_TRUSTED)
		return format("is past the limit of %d", MAX_TRUSTED);
	if (same(kind, "seat") && words->count == 2 && is_uuid(words->item[1]))
		list_add(&membership->seats, words->item[1]);
	else if (!same(kind, "member") || !parse_member(words, membership))
		return "is neither \"member GUID KEY STAGE NAME\" nor \"seat UUID\"";
	list_add(&membership->lines, list_join(words, " "));
	return NULL;
}

const char *parse_membership(const char *text, struct membership *membership)
{
	struct list lines = split(text, "\r\n");

	*membership = (struct membership){};
	for (size_t i = 0; i < lines.count; i++) {
		struct list words = split(lines.item[i], " \t");
		const char *problem;

		if (!words.count || *words.item[0] == '#')
			continue;
		problem = parse_line(&words, membership);
		if (problem)
			return format("the line '%.120s' %s",
				      plain(lines.item[i]), problem);
	}
	return NULL;
}

struct membership read_membership(void)
{
	struct membership membership;
	const char *problem = parse_membership(
		file_text(TRUST_FOLDER "/membership"), &membership);

	if (problem)
		die("cannot read the module's members: %s", problem);
	return membership;
}

const char *own_key(void)
{
	const char *key = file_text(TRUST_FOLDER "/public_key");

	return key && has_hex_digits(key, KEY_DIGITS) ? key : NULL;
}

const char *fingerprint(const char *key)
{
	return key ? format("%.*s", KEY_DIGITS / 2, key) : NULL;
}

const char *title_of(const struct identity *host)
{
	return host->name ?: host->guid;
}

const char *member_line(const struct identity *host)
{
	return format("member %s %s named %s", host->guid, host->key ?: "-",
		      host->name ?: "");
}

bool looks_like_identifier(const char *text)
{
	return has_hex_digits(text, GUID_DIGITS) ||
	       has_hex_digits(text, KEY_DIGITS / 2) ||
	       has_hex_digits(text, KEY_DIGITS);
}

const char *other_holder_of_key(const struct membership *membership,
				const struct identity *host)
{
	if (same(host->key, own_key()))
		return "this host";
	for (size_t i = 0; i < membership->member_count; i++)
		if (same(host->key, membership->member[i].key) &&
		    !same(host->guid, membership->member[i].guid))
			return title_of(&membership->member[i]);
	return NULL;
}

/* What tbv trust takes for it, which is its name unless that could be mistaken. */
static const char *argument_for(const struct identity *host)
{
	if (!starts_with(host->name, "-") &&
	    !looks_like_identifier(title_of(host)))
		return title_of(host);
	return host->guid ?: fingerprint(host->key) ?: title_of(host);
}

/* A name admits only a stranger, so that no copy of a member gets in by habit. */
static void word_refusal(struct refusal *refusal)
{
	const struct identity self = { .key = own_key(), .name = host_name() };
	const struct identity *refused = refusal->ours ? &refusal->host : &self;
	const char *other = title_of(&refusal->host);
	const char *there = format("on %s", other);
	const char *at_refuser = refusal->ours ? "here" : there;
	struct membership membership = read_membership();
	const char *holder = refusal->ours ?
				     other_holder_of_key(&membership, refused) :
				     NULL;
	const char *reason;

	if (holder && same(refusal->standing, "stranger")) {
		refusal->standing = "copied_key";
		reason = format("shows the key of %s, as a copied disk would",
				holder);
		refusal->advice = format("run this %s", there);
		refusal->command = NEW_KEY_COMMAND;
	} else if (same(refusal->standing, "stranger")) {
		reason = "is not a member";
		refusal->advice = format("if you mean it to join, run this %s",
					 at_refuser);
		refusal->command = format("sudo tbv trust %s",
					  shell_word(argument_for(refused)));
	} else if (refused->key) {
		reason = "has a member's name or GUID but another key";
		refusal->advice = format(
			"if it was installed anew, and tbv trust %s shows the same fingerprint, run this %s",
			refusal->ours ? there : "here", at_refuser);
		refusal->command =
			format("sudo tbv trust %s", fingerprint(refused->key));
	} else {
		reason =
			"has a member's name or GUID but has not loaded its key";
		refusal->advice =
			format("run this %s", refusal->ours ? there : "here");
		refusal->command = "sudo tbv up";
	}
	refusal->seen =
		refusal->ours ?
			format("%s is refused, as it %s", other, reason) :
			format("%s refuses this host, as it %s", other, reason);
}

struct refusals read_refusals(void)
{
	struct list lines = split(file_text(TRUST_FOLDER "/refusals"), "\n");
	struct refusals all = { scratch(2 * lines.count * sizeof(*all.item)),
				0 };

	for (size_t i = 0; i < lines.count; i++) {
		struct list words = split(lines.item[i], " "), standings;
		struct identity host;

		if (!parse_identity(words.item, words.count, &host))
			continue;
		standings = split(words.item[2], ",");
		for (size_t end = 0; end < 2 && end < standings.count; end++) {
			if (same(standings.item[end], "welcome"))
				continue;
			all.item[all.count] = (struct refusal){
				.host = host,
				.ours = !end,
				.standing = standings.item[end],
			};
			word_refusal(&all.item[all.count++]);
		}
	}
	return all;
}

bool udev_keeps_trust(void)
{
	return file_exists("/run/udev/control") &&
	       (file_exists("/usr/lib/" UDEV_RULE) ||
		file_exists("/usr/local/lib/" UDEV_RULE) ||
		file_exists("/etc/" UDEV_RULE));
}

static json_object *describe_identity(json_object *array,
				      const struct identity *host)
{
	json_object *object = append_object(array);

	put_text(object, "name", host->name);
	put_text(object, "guid", host->guid);
	put_text(object, "fingerprint", fingerprint(host->key));
	return object;
}

static void describe_seats(json_object *array, const struct list *seats)
{
	struct fabric fabric = seats->count ? read_fabric() : (struct fabric){};

	for (size_t i = 0; i < seats->count; i++) {
		json_object *seat = append_object(array);

		put_text(seat, "uuid", seats->item[i]);
		for (size_t j = 0; j < fabric.cable_count; j++) {
			if (!same(fabric.cable[j].uuid, seats->item[i]))
				continue;
			put_text(seat, "cable", fabric.cable[j].id);
			put_text(seat, "host", fabric.cable[j].host);
		}
	}
}

void describe_trust(json_object *report)
{
	struct membership membership = read_membership();
	struct refusals refusals = read_refusals();
	json_object *array;

	put_flag(report, "closed", membership.closed);
	put_text(report, "fingerprint", fingerprint(own_key()));
	array = put_array(report, "members");
	for (size_t i = 0; i < membership.member_count; i++)
		describe_identity(array, &membership.member[i]);
	describe_seats(put_array(report, "seats"), &membership.seats);
	array = put_array(report, "refusals");
	for (size_t i = 0; i < refusals.count; i++) {
		const struct refusal *refusal = &refusals.item[i];
		json_object *object = describe_identity(array, &refusal->host);

		put_flag(object, "by_this_host", refusal->ours);
		put_text(object, "reason", refusal->standing);
		put_text(object, "seen", refusal->seen);
		put_text(object, "fix", refusal->advice);
		put_text(object, "command", refusal->command);
	}
}

static void print_identity(const char *kind, json_object *host)
{
	printf("%s %s, %s\n", kind,
	       paint(CYAN, get_text(host, "name") ?: get_text(host, "guid")),
	       get_text(host, "fingerprint") ?:
		       "with no key until tbv up has run there");
}

void print_members(json_object *trust)
{
	json_object *item;

	for_each_item(item, get_value(trust, "members"))
		print_identity(paint(BOLD, "member"), item);
	for_each_item(item, get_value(trust, "seats"))
		printf("%s for the first host to log in on %s; it and the hosts behind it become members\n",
		       paint(BOLD, "seat"),
		       get_text(item, "cable") ?
			       format("cable %s to %s", get_text(item, "cable"),
				      get_text(item, "host")) :
			       get_text(item, "uuid"));
}

void print_refusals(json_object *trust)
{
	json_object *item;

	for_each_item(item, get_value(trust, "refusals")) {
		print_identity(paint(RED, get_flag(item, "by_this_host") ?
						  "waiting" :
						  "refused by"),
			       item);
		printf("  %s\n  %s: %s\n", get_text(item, "seen"),
		       get_text(item, "fix"), get_text(item, "command"));
	}
}
