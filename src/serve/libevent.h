#pragma once

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>

#include <memory>

namespace perfgap::serve {

struct LibeventFree {
    void operator()(event_base* loop) const { event_base_free(loop); }
    void operator()(event* watch) const { event_free(watch); }
    void operator()(bufferevent* channel) const { bufferevent_free(channel); }
    void operator()(evhttp* server) const { evhttp_free(server); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, LibeventFree>;

}  // namespace perfgap::serve
