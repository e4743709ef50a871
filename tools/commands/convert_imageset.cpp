#include "tools/cli/image_conversion.hpp"
#include "tools/commands/commands.hpp"

namespace framework::tools {
namespace {

void ConvertImageset(const Operands& operands) { ConvertImages(operands, ReadImageList(operands[1])); }

}  // namespace

Command ConvertImagesetCommand() {
  return {.name = "convert_imageset",
          .summary = "Makes a database from a list of images",
          .usage = "[FLAGS] ROOT/ LIST DB",
          .details = "LIST has lines such as \"cats/1.jpg 7\": a path below ROOT/, and a label. DB must not exist yet.",
          .optional_flags = WithImageFlags({}),
          .min_operands = 3,
          .max_operands = 3,
          .run_on = ConvertImageset};
}

}  // namespace framework::tools
