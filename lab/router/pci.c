// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A controller's PCI configuration space. QEMU emulates the MSI-X table. */
#include "router.h"

#include <linux/pci_regs.h>
#include <string.h>

#define CLASS_USB4_HOST 0x0c0340
/* Device and vendor. Linux tries no firmware connection manager on these. */
#define ID_STRIX_HALO 0x158d1022
#define ID_BARLOW_RIDGE 0x57818086

#define CAPABILITY 0x40
#define MSIX_TABLE 0x7e000
#define MSIX_PENDING 0x7f000

static void put(struct controller *controller, unsigned int offset,
		uint32_t value, size_t size)
{
	memcpy(controller->pci_config + offset, &value, size);
}

bool pci_has_msix(const struct controller *controller)
{
	return setting(&controller->host->node, SET_INTERRUPTS) ==
	       INTERRUPTS_MSIX;
}

bool pci_is_master(const struct controller *controller)
{
	return controller->pci_config[PCI_COMMAND] & PCI_COMMAND_MASTER;
}

void pci_reset(struct controller *controller)
{
	memset(controller->pci_config, 0, sizeof(controller->pci_config));
	put(controller, PCI_VENDOR_ID,
	    controller->intel ? ID_BARLOW_RIDGE : ID_STRIX_HALO, 4);
	put(controller, PCI_STATUS, PCI_STATUS_CAP_LIST, 2);
	put(controller, PCI_CLASS_PROG, CLASS_USB4_HOST, 3);
	put(controller, PCI_CAPABILITY_LIST, CAPABILITY, 1);

	if (pci_has_msix(controller)) {
		put(controller, CAPABILITY, PCI_CAP_ID_MSIX, 1);
		put(controller, CAPABILITY + PCI_MSIX_FLAGS, VECTORS - 1, 2);
		put(controller, CAPABILITY + PCI_MSIX_TABLE, MSIX_TABLE, 4);
		put(controller, CAPABILITY + PCI_MSIX_PBA, MSIX_PENDING, 4);
	} else {
		put(controller, CAPABILITY, PCI_CAP_ID_MSI, 1);
		put(controller, CAPABILITY + PCI_MSI_FLAGS, PCI_MSI_FLAGS_64BIT,
		    2);
	}
}

/* QEMU keeps the BAR and the interrupt capability for the guest. */
void pci_write(struct controller *controller, unsigned int offset,
	       uint8_t value)
{
	if (offset == PCI_COMMAND || offset == PCI_COMMAND + 1)
		controller->pci_config[offset] = value;
}
