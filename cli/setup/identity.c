// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes and reads the secret key, which leaves its file only for the keyring. */
#include "setup/identity.h"

#include "model/trust.h"
#include "util/files.h"

#include <errno.h>
#include <linux/keyctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KEY_BYTES (KEY_DIGITS / 2)

static bool make_identity(void)
{
	uint8_t secret[KEY_BYTES];
	char text[KEY_DIGITS + 2];
	mode_t mask = umask(022);
	bool made = try_make_folders(parent_folder(IDENTITY_FILE)) &&
		    getrandom(secret, sizeof(secret), 0) == sizeof(secret);

	for (size_t i = 0; made && i < sizeof(secret); i++)
		snprintf(text + 2 * i, sizeof(text) - 2 * i, "%02x\n",
			 secret[i]);
	umask(077);
	made = made && try_file_write(IDENTITY_FILE, text);
	umask(mask);
	return made;
}

static bool parse_secret(const char *text, uint8_t *secret)
{
	if (!has_hex_digits(text, KEY_DIGITS))
		return false;
	for (size_t i = 0; i < KEY_BYTES; i++)
		sscanf(text + 2 * i, "%2hhx", &secret[i]);
	return true;
}

const char *offer_identity(void)
{
	uint8_t secret[KEY_BYTES];
	struct stat status;
	const char *text;

	if (access(IDENTITY_FILE, F_OK) && !make_identity())
		return format("cannot make " IDENTITY_FILE ": %s",
			      strerror(errno));
	if (!stat(IDENTITY_FILE, &status) && status.st_mode & 077 &&
	    !chmod(IDENTITY_FILE, 0600))
		notice("others could read " IDENTITY_FILE
		       ", and now only root can");
	text = saved_text(IDENTITY_FILE, KIB);
	if (!text)
		return format("cannot read " IDENTITY_FILE ": %s",
			      strerror(errno));
	if (!parse_secret(trimmed(text), secret))
		return format(
			IDENTITY_FILE
			" is not %d hex digits; restore it, or delete it and have the other hosts trust the new key",
			KEY_DIGITS);
	if (syscall(SYS_add_key, "logon", USB4_MODULE ":identity", secret,
		    sizeof(secret), KEY_SPEC_PROCESS_KEYRING) < 0)
		return format("cannot give this host's key to the kernel: %s",
			      strerror(errno));
	return NULL;
}
