#pragma once

#include "serve/library.h"
#include "serve/workers.h"

// The requests that the server hands to its workers, and what they do with them.
namespace perfgap::serve {

std::string request_to_open(const std::string& file);
std::string request_to_prepare(const std::string& file);
std::string request_to_answer(std::string_view json_of_question);

// Every failure becomes a reply.
void carry_out(const Library& library, const std::string& request, const ReplyTaker& reply);

}  // namespace perfgap::serve
