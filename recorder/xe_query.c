#include "recorder/xe_query.h"

#include <errno.h>

#include "recorder/system.h"
#include "recorder/xe_abi.h"

int oat_xe_query(const struct oat_gpu *gpu, uint32_t id, struct oat_xe_reply *reply)
{
	struct xe_query request = { .query = id };
	int code = oat_ioctl(gpu->fd, XE_IOCTL_QUERY, &request, NULL);

	*reply = (struct oat_xe_reply){ 0 };
	if (code)
		return code;
	*reply = (struct oat_xe_reply){ OAT_NEW(gpu->arena, uint8_t, request.size + (size_t)1), request.size };
	request.data = (uintptr_t)reply->bytes;
	return reply->bytes ? oat_ioctl(gpu->fd, XE_IOCTL_QUERY, &request, NULL) : ENOMEM;
}

bool oat_xe_list_entry(const struct oat_xe_reply *list, size_t index, void *entry, size_t size)
{
	if (list->size < XE_LIST_HEAD + (index + 1) * size || index >= oat_load32(list->bytes))
		return false;
	memcpy(entry, list->bytes + XE_LIST_HEAD + index * size, size);
	return true;
}
