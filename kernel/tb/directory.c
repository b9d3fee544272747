// SPDX-License-Identifier: GPL-2.0-only
/* Shows a service to every peer, and takes it away. */

#include "kernel/tb/directory.h"

struct tb_property_dir *tbv_advertise(const char *key, const uuid_t *uuid,
				      const struct tbv_property *properties)
{
	struct tb_property_dir *directory = tb_property_create_dir(uuid);
	int err = 0;

	if (!directory)
		return ERR_PTR(-ENOMEM);
	for (; !err && properties->key; properties++)
		err = tb_property_add_immediate(directory, properties->key,
						properties->value);
	if (!err)
		err = tb_register_property_dir(key, directory);
	if (!err)
		return directory;
	tb_property_free_dir(directory);
	return ERR_PTR(err);
}

void tbv_withdraw(const char *key, struct tb_property_dir *directory)
{
	tb_unregister_property_dir(key, directory);
	tb_property_free_dir(directory);
}
