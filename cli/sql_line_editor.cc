#include "sql_line_editor.h"

#include <dlfcn.h>
#include <histedit.h>

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "session.h"

namespace fluvial::cli {
namespace {

constexpr int kHistoryEntries = 1000;

std::string current_prompt;

char* CurrentPrompt(EditLine* /*editor*/) { return current_prompt.data(); }

void* RequireFound(void* found) {
  if (found != nullptr) return found;
  const char* reason = dlerror();
  throw std::runtime_error(std::string("the shell needs libedit: ") +
                           (reason != nullptr ? reason : "it cannot be loaded") +
                           ". Install it, or use -c or -f.");
}

void* FindEditorSymbol(const std::string& name) {
  // A wheel has a copy of its own, whose file and symbols are renamed.
  static void* const bundled = dlopen("libfluvial-edit.so.0", RTLD_LAZY | RTLD_LOCAL);
  if (bundled != nullptr) return RequireFound(dlsym(bundled, (name + ".fluvial").c_str()));
  static void* const library = RequireFound(dlopen("libedit.so.0", RTLD_LAZY | RTLD_LOCAL));
  return RequireFound(dlsym(library, name.c_str()));
}

template <typename Function>
Function* EditorCall(const char* name) {
  return reinterpret_cast<Function*>(FindEditorSymbol(name));
}

}  // namespace

struct LineEditor::Impl {
  decltype(&::el_gets) gets = EditorCall<decltype(::el_gets)>("el_gets");
  decltype(&::el_set) set = EditorCall<decltype(::el_set)>("el_set");
  decltype(&::el_end) end = EditorCall<decltype(::el_end)>("el_end");
  decltype(&::history) history = EditorCall<decltype(::history)>("history");
  decltype(&::history_end) history_end = EditorCall<decltype(::history_end)>("history_end");

  EditLine* editor = nullptr;
  History* entries = nullptr;
  HistEvent event{};
  /// Empty if there is no home folder.
  std::string file;
};

LineEditor::LineEditor() : impl_(std::make_unique<Impl>()) {
  // Statements are UTF-8, and in the plain C locale libedit would drop all but ASCII.
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
  Impl& self = *impl_;
  self.editor = EditorCall<decltype(::el_init)>("el_init")(
      "fluvial", stdin, OutputIsTerminal() ? stdout : stderr, stderr);
  self.entries = EditorCall<decltype(::history_init)>("history_init")();
  if (self.editor == nullptr || self.entries == nullptr)
    throw std::runtime_error("the line editor cannot start. Use -c or -f.");
  self.history(self.entries, &self.event, H_SETSIZE, kHistoryEntries);
  self.history(self.entries, &self.event, H_SETUNIQUE, 1);
  if (const char* home = std::getenv("HOME")) {
    self.file = std::string(home) + "/.fluvial_history";
    self.history(self.entries, &self.event, H_LOAD, self.file.c_str());
  }
  self.set(self.editor, EL_EDITOR, "emacs");
  self.set(self.editor, EL_SIGNAL, 1);
  self.set(self.editor, EL_PROMPT, CurrentPrompt);
  self.set(self.editor, EL_HIST, self.history, self.entries);
  // A pasted tab must not vanish from between two words.
  self.set(self.editor, EL_BIND, "^I", "ed-insert", nullptr);
  self.set(self.editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
}

LineEditor::~LineEditor() {
  impl_->end(impl_->editor);
  impl_->history_end(impl_->entries);
}

std::optional<std::string> LineEditor::ReadLine(const std::string& prompt) {
  current_prompt = prompt;
  // Before the prompt shows, or the terminal would take the first keys in its own way.
  impl_->set(impl_->editor, EL_PREP_TERM, 1);
  int count = 0;
  const char* line = impl_->gets(impl_->editor, &count);
  if (line == nullptr || count <= 0) return std::nullopt;
  return line;
}

void LineEditor::Remember(const std::string& entry) {
  impl_->history(impl_->entries, &impl_->event, H_ENTER, entry.c_str());
  if (!impl_->file.empty())
    impl_->history(impl_->entries, &impl_->event, H_SAVE, impl_->file.c_str());
}

}  // namespace fluvial::cli
