/* All of liboatrace. Each header can also be included on its own. */
#ifndef OATRACE_OATRACE_H
#define OATRACE_OATRACE_H

#include "oatrace/base.h"
#include "oatrace/compare.h"
#include "oatrace/convert.h"
#include "oatrace/file.h"
#include "oatrace/metrics.h"
#include "oatrace/report.h"
#include "oatrace/stalls.h"
#include "oatrace/summary.h"
#include "oatrace/table.h"

/* A library that was built without the recorder is installed without these. */
#if __has_include("oatrace/record.h")
#include "oatrace/devices.h"
#include "oatrace/mark.h"
#include "oatrace/query.h"
#include "oatrace/record.h"
#endif

#endif
