/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Gives ids to tables, contexts and views, and finds them by id. */

#include "core.h"

#define CHAINS 1024

struct pmk_spin pmk_members;

static struct pmk_object *chains[CHAINS];
static unsigned nobjects;
static uint32_t last_id;

unsigned long
pmk_lock(struct pmk_spin *lock)
{
	unsigned long interrupts = pmk_os_interrupts_off();

	pmk_os_lock(lock);
	return (interrupts);
}

void
pmk_unlock(struct pmk_spin *lock, unsigned long interrupts)
{
	pmk_os_unlock(lock);
	pmk_os_interrupts_restore(interrupts);
}

/* Returns the link that points to an id's object, or the end of its chain. */
static struct pmk_object **
link_to(uint32_t id)
{
	struct pmk_object **link = &chains[id % CHAINS];

	while (*link != NULL && (*link)->id != id)
		link = &(*link)->next;
	return (link);
}

int
pmk_object_add(
    struct pmk_object *object, enum pmk_type type, void (*destroy)(void *))
{
	unsigned long interrupts;

	if (nobjects == PMK_OBJECTS_MAX)
		return (ENOMEM);
	do
		last_id++;
	while (
	    last_id == 0 || last_id == PMK_SAME || *link_to(last_id) != NULL);
	*object = (struct pmk_object){
		.id = last_id, .type = type, .destroy = destroy
	};
	nobjects++;
	interrupts = pmk_lock(&pmk_members);
	*link_to(last_id) = object;
	pmk_unlock(&pmk_members, interrupts);
	return (0);
}

void *
pmk_object_find(uint32_t id, enum pmk_type type)
{
	struct pmk_object *object = *link_to(id);

	return (object != NULL && object->type == type ? object : NULL);
}

void
pmk_object_drop(struct pmk_object *object)
{
	unsigned long interrupts = pmk_lock(&pmk_members);

	*link_to(object->id) = object->next;
	pmk_unlock(&pmk_members, interrupts);
	nobjects--;
	object->destroy(object);
}

void
pmk_objects_drop(void)
{
	for (int i = 0; i < CHAINS; i++)
		while (chains[i] != NULL)
			pmk_object_drop(chains[i]);
	PMK_WARN_ONCE(nobjects != 0);
}

int
pmk_do_drop(union pmk_argument *argument)
{
	struct pmk_object *object = *link_to(argument->number);

	if (object == NULL)
		return (ENOENT);
	pmk_object_drop(object);
	return (0);
}
