#pragma once

#include "clusterkit_api.h"

namespace clusterkit {

/// What other extensions find in the capsule. clusterkit.h gives the contracts.
extern const ck_api c_api;

}  // namespace clusterkit
