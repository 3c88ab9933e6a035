#include "core/io/formats/mesh_file.h"

#include <bit>
#include <mutex>

#include "core/io/formats/mesh_forms.h"
#include "core/io/limits.h"
#include "core/io/modules/assimp_calls.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::shared_ptr<const aiScene> import_scene(std::string_view bytes, const std::string& extension) {
  const auto& assimp = module_calls<AssimpCalls>();
  static std::mutex mutex;  // Assimp keeps its last error in one string for all threads
  const std::scoped_lock lock(mutex);
  return {
      assimp.aiImportFileFromMemory(bytes.data(), bytes.size(), aiProcess_ValidateDataStructure, extension.c_str() + 1),
      assimp.aiReleaseImport};
}

Mesh parse_mesh(const PlainMesh& plain, const std::string& extension) {
  double faces = 0;
  const auto scene = import_scene(plain.bytes, extension);
  if (scene == nullptr) throw InputError("the mesh is cut short or damaged, or holds no triangles");
  Mesh mesh;
  for (const aiMesh* part : std::span(scene->mMeshes, scene->mNumMeshes)) {
    const auto index = [first = mesh.vertices.size()](unsigned corner) { return static_cast<int>(first + corner); };
    for (const aiFace& face : std::span(part->mFaces, part->mNumFaces)) {
      faces += face.mNumIndices >= 3 ? 1 : 0;
      // A fan winds around the same space as its polygon does, even if that is not convex.
      for (unsigned k = 2; k < face.mNumIndices; ++k)
        mesh.triangles.push_back({index(face.mIndices[0]), index(face.mIndices[k - 1]), index(face.mIndices[k])});
    }
    for (const aiVector3D& vertex : std::span(part->mVertices, part->mNumVertices)) {
      if (!mesh.vertices.emplace_back(vertex.x, vertex.y, vertex.z).allFinite())
        throw InputError("the mesh has a corner that is not a finite number");
    }
  }
  if (faces < plain.faces)
    throw InputError(fmt::format("the mesh is cut short: it holds {} of its {} faces", faces, plain.faces));
  mesh = welded(mesh);
  if (mesh.triangles.empty()) throw InputError("the mesh holds no triangles");
  return mesh;
}

void check_size(const Mesh& mesh) {
  constexpr double kLeastMm = 5;
  constexpr double kMostMm = 2000;
  if (const double length = mesh.box().sizes().maxCoeff(); length < kLeastMm || length > kMostMm) {
    throw InputError(fmt::format("the mesh is {:.3g} long, so its units cannot be mm; scale it to mm", length));
  }
}

}  // namespace

bool is_mesh_file(const Path& file) {
  const std::string extension = extension_of(file);
  return extension == ".stl" || extension == ".ply" || extension == ".obj";
}

Mesh read_mesh(const Path& file, Warnings& warnings) {
  constexpr double kWidestHoles = 0.05;  // as a share of the surface
  if (!is_mesh_file(file)) refuse(file, "expected a mesh as .stl, .ply or .obj");
  if (require_file(file) > limits::kMeshBytes) refuse(file, "it exceeds the limit of {} bytes", limits::kMeshBytes);
  const std::string bytes = read_head(file, require_file(file));
  const std::string name = file.filename().string();
  return naming(file, [&] {
    const PlainMesh plain = plain_mesh(bytes, extension_of(file));
    Mesh mesh = parse_mesh(plain, extension_of(file));
    check_size(mesh);
    mesh = stitched(std::move(mesh));
    if (mesh.triangles.empty()) throw InputError("the mesh encloses no volume");
    const double area = mesh.area();
    orient(mesh);
    const Holes holes = close_holes(mesh);
    if (holes.count > 0 && !plain.has_end)
      throw InputError("the mesh is cut short: it is open, and does not end with endsolid");
    if (holes.area > kWidestHoles * area) {
      throw InputError(
          fmt::format("the mesh is open or cut short: its holes are {:.0f}% of its surface, too much to cap",
                      100 * holes.area / area));
    }
    const double largest =
        std::ranges::max(shells_of(mesh).volumes, {}, [](double volume) { return std::abs(volume); });
    if (!(std::abs(largest) > 1e-5 * std::pow(area, 1.5))) throw InputError("the mesh encloses no volume");
    if (holes.area > 1e-4 * area)
      warnings.push_back(fmt::format("{} is open. Its holes, {} of them and {:.2g}% of its surface, were capped.", name,
                                     holes.count, 100 * holes.area / area));
    if (largest < 0)
      warnings.push_back(
          fmt::format("{} is inside out, and is filled all the same. If it was mirrored to make the other side's, "
                      "check that this is meant.",
                      name));
    // 3D Slicer notes its frame in a comment near the start.
    if (std::string_view(bytes).substr(0, 512).find("SPACE=RAS") != std::string_view::npos) {
      for (Vec3& vertex : mesh.vertices) vertex.head<2>() *= -1;
      mesh.was_ras = true;
      warnings.push_back(fmt::format("{} says that it is RAS, so its poses and points are of the mesh in LPS.", name));
    }
    return mesh;
  });
}

std::string format_ply(const Mesh& mesh, std::span<const float> distances,
                       std::span<const std::array<std::uint8_t, 3>> colours) {
  static_assert(std::endian::native == std::endian::little);
  std::string bytes = fmt::format(
      "ply\nformat binary_little_endian 1.0\ncomment rayfit_mesh 1 SPACE=LPS\nelement vertex {}\n"
      "property float x\nproperty float y\nproperty float z\n{}element face {}\nproperty list uchar int "
      "vertex_indices\nend_header\n",
      mesh.vertices.size(),
      distances.empty() ? ""
                        : "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty float distance_mm\n",
      mesh.triangles.size());
  const auto append = [&](const auto& value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof(value)); };
  for (std::size_t i = 0; i < mesh.vertices.size(); ++i) {
    for (const double coordinate : mesh.vertices[i]) append(static_cast<float>(coordinate));
    if (distances.empty()) continue;
    append(colours[i]);
    append(distances[i]);
  }
  for (const auto& corners : mesh.triangles) {
    append(std::uint8_t{3});
    append(corners);
  }
  return bytes;
}

}  // namespace rayfit
