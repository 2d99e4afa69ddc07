// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The PCI driver: interrupts, doorbells, sleep and sysfs, for both transports. */

#include <linux/module.h>
#include <linux/pci.h>

#include "npu_device.h"
#include "npu_ivshmem.h"
#include "npu_pci_device.h"
#include "npu_probe.h"
#include "npu_quota.h"
#include "npu_reset.h"
#include "npu_vfio_user.h"

static struct npu_pci_device *to_npu_pci_device(struct npu_transport *transport)
{
	return container_of(transport, struct npu_pci_device, transport);
}

static bool npu_pci_is_ivshmem(const struct pci_dev *pdev)
{
	return pdev->device == IVSHMEM_DEVICE_ID;
}

static void npu_pci_doorbell(struct npu_transport *transport, unsigned int vector)
{
	struct npu_pci_device *pci = to_npu_pci_device(transport);

	/* QEMU would hold the guest while it waits for an answer. A successor asks for a reset. */
	if (readl(&transport->front->header.life) & NPU_PROTO_LIFE_ENDED)
		return;
	writel(pci->doorbell_bits | vector, pci->doorbell);
}

static void npu_pci_restore(struct npu_transport *transport)
{
	struct npu_pci_device *pci = to_npu_pci_device(transport);

	if (!pci_load_saved_state(pci->pdev, pci->config))
		pci_restore_state(pci->pdev);
}

static void npu_pci_free_config(void *config)
{
	kfree(config);
}

static int npu_pci_enable(struct pci_dev *pdev, struct npu_pci_device *pci)
{
	int ret;

	pci_set_master(pdev);
	ret = pci_alloc_irq_vectors(pdev, NPU_PROTO_VECTORS, NPU_PROTO_VECTORS, PCI_IRQ_MSIX);
	if (ret < 0)
		return dev_err_probe(&pdev->dev, ret, "%d MSI-X vectors are needed\n",
				     NPU_PROTO_VECTORS);
	for (int vector = 0; vector < NPU_PROTO_VECTORS; vector++)
		pci->transport.irqs[vector] = pci_irq_vector(pdev, vector);
	pci->transport.doorbell = npu_pci_doorbell;
	pci->transport.restore = npu_pci_restore;

	ret = pci_save_state(pdev);
	if (ret)
		return ret;
	pci->config = pci_store_saved_state(pdev);
	/* A state that is left as saved would keep the PCI core from saving one for sleep. */
	pci_load_saved_state(pdev, NULL);
	if (!pci->config)
		return -ENOMEM;
	return devm_add_action_or_reset(&pdev->dev, npu_pci_free_config, pci->config);
}

static int npu_pci_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct npu_pci_device *pci = devm_kzalloc(&pdev->dev, sizeof(*pci), GFP_KERNEL);
	int ret;

	if (!pci)
		return -ENOMEM;
	pci->pdev = pdev;
	/* With vfio-user, even the configuration space is npud's. */
	if (!pci_device_is_present(pdev))
		return dev_err_probe(&pdev->dev, -ESHUTDOWN, "the device does not answer: %s\n",
				     npu_reset_explain(-ESHUTDOWN));
	ret = pcim_enable_device(pdev);
	if (ret)
		return ret;
	if (npu_pci_is_ivshmem(pdev))
		ret = npu_ivshmem_connect(pdev, pci);
	else
		ret = npu_vfio_user_connect(pdev, pci);
	if (ret)
		return ret;
	ret = npu_pci_enable(pdev, pci);
	if (ret)
		return ret;

	pci_set_drvdata(pdev, pci);
	pci->npu = npu_probe(&pdev->dev, &pci->transport);
	return PTR_ERR_OR_ZERO(pci->npu);
}

static struct npu_device *npu_pci_device_of(struct device *dev)
{
	return ((struct npu_pci_device *)dev_get_drvdata(dev))->npu;
}

static void npu_pci_remove(struct pci_dev *pdev)
{
	npu_remove(npu_pci_device_of(&pdev->dev));
}

static int npu_pci_suspend(struct device *dev)
{
	npu_reset_suspend(npu_pci_device_of(dev));
	return 0;
}

static int npu_pci_freeze(struct device *dev)
{
	struct npu_device *npu = npu_pci_device_of(dev);

	if (npu->memory->in_device && READ_ONCE(npu->quota->usage.memory)) {
		dev_err(dev, "buffers in the device would not survive hibernation\n");
		return -EBUSY;
	}
	return npu_pci_suspend(dev);
}

static int npu_pci_resume(struct device *dev)
{
	npu_reset_resume(npu_pci_device_of(dev));
	return 0;
}

static const struct dev_pm_ops npu_pci_pm_ops = {
	.suspend = npu_pci_suspend,
	.resume = npu_pci_resume,
	.freeze = npu_pci_freeze,
	.thaw = npu_pci_resume,
	.poweroff = npu_pci_suspend,
	.restore = npu_pci_resume,
};

static ssize_t transport_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%s\n", npu_pci_device_of(dev)->transport->name);
}
static DEVICE_ATTR_RO(transport);

static ssize_t state_show(struct device *dev, struct device_attribute *attr, char *text)
{
	const bool wedged = npu_device_error(&npu_pci_device_of(dev)->drm);

	return sysfs_emit(text, "%s\n", wedged ? "wedged" : "running");
}
static DEVICE_ATTR_RO(state);

static ssize_t memory_type_show(struct device *dev, struct device_attribute *attr, char *text)
{
	const bool write_back = npu_ivshmem_is_write_back(dev_get_drvdata(dev));

	return sysfs_emit(text, "%s\n", write_back ? "write-back" : "uncached");
}
static DEVICE_ATTR_RO(memory_type);

static umode_t npu_pci_attr_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	if (attr == &dev_attr_memory_type.attr &&
	    !npu_pci_is_ivshmem(to_pci_dev(kobj_to_dev(kobj))))
		return 0;
	return attr->mode;
}

static struct attribute *npu_pci_attrs[] = {
	&dev_attr_transport.attr,
	&dev_attr_state.attr,
	&dev_attr_memory_type.attr,
	NULL,
};

static const struct attribute_group npu_pci_group = {
	.attrs = npu_pci_attrs,
	.is_visible = npu_pci_attr_mode,
};

__ATTRIBUTE_GROUPS(npu_pci);

static const struct pci_device_id npu_pci_ids[] = {
	{ PCI_DEVICE(NPU_PCI_VENDOR_ID, NPU_PCI_DEVICE_ID) },
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT_QUMRANET, IVSHMEM_DEVICE_ID) },
	{},
};
MODULE_DEVICE_TABLE(pci, npu_pci_ids);

static struct pci_driver npu_pci_driver = {
	.name = KBUILD_MODNAME,
	.id_table = npu_pci_ids,
	.probe = npu_pci_probe,
	.remove = npu_pci_remove,
	.dev_groups = npu_pci_groups,
	.driver.pm = pm_sleep_ptr(&npu_pci_pm_ops),
};
module_pci_driver(npu_pci_driver);
