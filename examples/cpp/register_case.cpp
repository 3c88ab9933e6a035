// Registers a case, and draws its first view at the poses that it found.

#include <rayfit/rayfit.h>

#include <iostream>

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "usage: register_case CASE.json\n";
    return 2;
  }
  try {
    rayfit::Registrar registrar(arguments[1]);
    int steps = 0;
    const rayfit::FoundPoses found = registrar.run([&](const rayfit::Progress&) { ++steps; });
    std::vector<rayfit::PoseMatrix> poses;
    for (const rayfit::FoundPose& object : found.objects) {
      std::cout << object.object << ": " << object.verdict << " after " << steps << " steps\n";
      poses.push_back(object.world_from_volume);
    }
    const rayfit::Radiograph drr = registrar.render(0, poses);
    std::cout << "DRR of " << drr.width << " x " << drr.height << " pixels\n";
  } catch (const rayfit::InputError& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
