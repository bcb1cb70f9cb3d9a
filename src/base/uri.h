#pragma once

#include <string>
#include <string_view>

// A location is an absolute local path, or a URI of another store with nothing escaped.

namespace fluvial {

/// The "s3" of "s3://bucket", or empty if `text` is a path.
std::string_view SchemeOf(std::string_view text);

/// Whether each access is a request over the network.
inline bool IsRemote(std::string_view location) { return !SchemeOf(location).empty(); }

struct UriParts {
  std::string_view scheme;
  std::string_view authority;
  std::string_view path;  ///< Without the slash that starts it.
};

/// Of a remote location or a URL.
UriParts SplitUri(std::string_view uri);

/// Replaces each byte for which `needs_escape` holds by %XX.
std::string PercentEncode(std::string_view text, bool (*needs_escape)(unsigned char));

/// Undoes one level of %XX. A plus, and a percent sign that starts no escape, stay.
std::string PercentDecode(std::string_view text);

/// A relative file path as the log holds it.
std::string EncodeLogPath(std::string_view path);

/// A location as an escaped, absolute URI.
std::string UriOf(std::string_view location);

/// A path in the log as a location or a relative path. Spellings of one file give one result.
std::string DecodeLogPath(std::string_view path);

/// The location of a file that the log of the table in `folder` names.
std::string ResolveLogPath(std::string_view folder, std::string_view path);

/// The location that a user means by a path or URI.
std::string LocationOf(std::string_view text);

/// The same for every path to one place: a local one with its symbolic links followed.
std::string RealLocation(const std::string& location);

/// The location of the folder that holds this one. Empty for the root, such as "s3://bucket".
std::string_view ParentOf(std::string_view location);

}  // namespace fluvial
