#include "core/io/formats/mesh_file.h"

#include <assimp/postprocess.h>
#include <assimp/scene.h>

#include <assimp/Importer.hpp>

#include "core/io/limits.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// The faces that a PLY file declares. Assimp takes a text STL or PLY that was cut short for a smaller mesh, and never
/// returns from a PLY header that has no end.
std::optional<double> declared_faces(std::string_view bytes, const std::string& extension) {
  if (extension == ".stl" && bytes.find('\0') == std::string_view::npos &&
      lower_case(bytes.substr(bytes.size() - std::min<std::size_t>(bytes.size(), 1024))).find("endsolid") ==
          std::string::npos)
    throw InputError("the mesh is cut short: it does not end with endsolid");
  if (extension != ".ply") return std::nullopt;
  const std::size_t end = bytes.find("\nend_header");
  if (end == std::string_view::npos || bytes.size() < end + 16)
    throw InputError("the mesh is cut short or damaged: its header has no end");
  constexpr std::string_view kFaces = "element face ";
  for (const std::string_view line : lines_of(bytes.substr(0, end))) {
    if (line.starts_with(kFaces)) return parse_number(trim(line.substr(kFaces.size())));
  }
  return std::nullopt;
}

Mesh parse_mesh(const std::string& bytes, const std::string& extension) {
  const std::optional<double> declared = declared_faces(bytes, extension);
  double faces = 0;
  Assimp::Importer importer;
  // From memory, so that an OBJ file cannot have other files opened.
  const aiScene* scene =
      importer.ReadFileFromMemory(bytes.data(), bytes.size(), aiProcess_ValidateDataStructure, extension.c_str() + 1);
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
  if (faces < declared.value_or(0))
    throw InputError(fmt::format("the mesh is cut short: it holds {} of its {} faces", faces, *declared));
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
    Mesh mesh = welded(parse_mesh(bytes, extension_of(file)));
    check_size(mesh);
    const double area = mesh.area();
    orient(mesh);
    const Holes holes = close_holes(mesh);
    if (holes.area > kWidestHoles * area) {
      throw InputError(
          fmt::format("the mesh is open or cut short: its holes are {:.0f}% of its surface, too much to cap",
                      100 * holes.area / area));
    }
    if (!(std::abs(mesh.volume()) > 1e-5 * std::pow(area, 1.5))) throw InputError("the mesh encloses no volume");
    if (holes.area > 1e-4 * area)
      warnings.push_back(fmt::format("{} is open. Its holes, {} of them and {:.2g}% of its surface, were capped.", name,
                                     holes.count, 100 * holes.area / area));
    if (mesh.volume() < 0)
      warnings.push_back(
          fmt::format("{} is inside out, and is filled all the same. If it was mirrored to make the other side's, "
                      "check that this is meant.",
                      name));
    // 3D Slicer notes its frame in a comment near the start.
    if (std::string_view(bytes).substr(0, 512).find("SPACE=RAS") != std::string_view::npos) {
      for (Vec3& vertex : mesh.vertices) vertex.head<2>() *= -1;
      warnings.push_back(fmt::format("{} says that it is RAS, so its poses are of the mesh in LPS.", name));
    }
    return mesh;
  });
}

}  // namespace rayfit
