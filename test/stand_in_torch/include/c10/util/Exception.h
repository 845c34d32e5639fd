#pragma once

namespace c10 {
struct Error {};
}
