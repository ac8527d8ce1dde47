#pragma once

#include "heap/queries/containers.h"

// How each known class of collections keeps its elements.
namespace perfgap::heap {

struct Containers::Form {
    enum class Kind : uint8_t {
        list,     // the first `count` elements of an array, or all
        ring,     // the same from index `extra` on, and around
        deque,    // from index `extra` to index `count`, and around
        buckets,  // an array of chains of nodes; `extra` holds more of the count
        probed,   // an array with nulls between its elements
        pairs,    // the same with keys and values in turn
        chain,    // linked nodes
        tree,     // sorted nodes
        // From here on, nothing is known of how full they are.
        segments,    // an array of hash tables, each with its count
        node_list,   // an array of nodes
        node_chain,  // nodes that are linked through `later`
        parallel,    // keys in one array and values in `extra`, where `presenceArray` is not negative
        empty,
        few,           // one or two elements in `data` and `extra`
        numbered,      // in fields such as elem1 and elem2, or key1 and value1
        one_entry,     // a key in `data` and its value in `extra`
        cons,          // the same or one element, and then the rest
        branches,      // an array of collections
        packed,        // the same after an element for each bit of `extra`
        packed_pairs,  // the same with keys and values in turn
        fingers,       // arrays that nest deeper towards the middle
        focused,       // from index `extra` to index `count` in nested arrays
        // These have their elements in another collection.
        owner,       // has its own map, and is the same
        key_owner,   // has its own map, and is its keys
        view,        // of a collection or map
        key_view,    // of a map's keys
        cache_view,  // of a map whose values are nodes
        tuple_view,  // of a collection of keys with their values
    };
    std::string_view name;
    Kind kind;
    std::string_view data = {}, count = {}, extra = {};
};

namespace container_forms {

using Form = Containers::Form;
using enum Form::Kind;

struct Family {
    std::string_view package;  // a library may also have been moved below another one
    std::span<const Form> forms;
};

// A class takes the first form whose fields it has; they changed between releases, and on Android.
inline constexpr auto java_util = std::to_array<Form>({
    {"ArrayList", list, "elementData", "size"},
    {"ArrayList", list, "array", "size"},
    {"Vector", list, "elementData", "elementCount"},
    {"PriorityQueue", list, "queue", "size"},
    {"Arrays$ArrayList", list, "a"},
    {"ImmutableCollections$ListN", list, "elements"},
    {"concurrent.CopyOnWriteArrayList", list, "array"},
    {"concurrent.CopyOnWriteArrayList", list, "elements"},
    {"concurrent.PriorityBlockingQueue", list, "queue", "size"},
    {"concurrent.ArrayBlockingQueue", ring, "items", "count", "takeIndex"},
    {"ArrayDeque", deque, "elements", "tail", "head"},
    {"HashMap", buckets, "table", "size"},
    {"WeakHashMap", buckets, "table", "size"},
    {"Properties", owner, "map"},
    {"Hashtable", buckets, "table", "count"},
    {"Hashtable", buckets, "table", "size"},
    {"concurrent.ConcurrentHashMap", buckets, "table", "baseCount", "counterCells"},
    {"concurrent.ConcurrentHashMap", segments, "segments"},
    {"concurrent.ConcurrentHashMap$Segment", buckets, "table", "count"},
    {"IdentityHashMap", pairs, "table", "size"},
    {"ImmutableCollections$MapN", pairs, "table", "size"},
    {"ImmutableCollections$SetN", probed, "elements", "size"},
    {"LinkedList", chain, "first", "size"},
    {"LinkedList", chain, "header", "size"},
    {"LinkedList", chain, "voidLink", "size"},
    {"concurrent.LinkedBlockingDeque", chain, "first", "count"},
    {"concurrent.LinkedBlockingQueue", chain, "head"},
    {"concurrent.ConcurrentLinkedQueue", chain, "head"},
    {"concurrent.ConcurrentLinkedDeque", chain, "head"},
    {"TreeMap", tree, "root", "size"},
    {"ImmutableCollections$List12", few, "e0", "", "e1"},
    {"ImmutableCollections$Set12", few, "e0", "", "e1"},
    {"Collections$SingletonList", few, "element"},
    {"Collections$SingletonSet", few, "element"},
    {"ImmutableCollections$Map1", one_entry, "k0", "", "v0"},
    {"Collections$SingletonMap", one_entry, "k", "", "v"},
    {"HashSet", key_owner, "map"},
    {"HashSet", key_owner, "backingMap"},
    {"TreeSet", key_owner, "m"},
    {"concurrent.CopyOnWriteArraySet", owner, "al"},
    {"Collections$UnmodifiableCollection", view, "c"},
    {"Collections$SynchronizedCollection", view, "c"},
    {"Collections$UnmodifiableMap", view, "m"},
    {"Collections$SynchronizedMap", view, "m"},
    {"Collections$SetFromMap", key_view, "m"},
    {"concurrent.ConcurrentHashMap$KeySetView", key_view, "map"},
    {"concurrent.ScheduledThreadPoolExecutor$DelayedWorkQueue", list, "queue", "size"},
});

inline constexpr auto java_lang = std::to_array<Form>({{"ThreadLocal$ThreadLocalMap", buckets, "table", "size"}});

inline constexpr auto guava = std::to_array<Form>({
    {"cache.LocalCache", segments, "segments"},
    {"cache.LocalCache$LocalManualCache", view, "localCache"},
    {"collect.MapMakerInternalMap", segments, "segments"},
    {"collect.AbstractMapBasedMultimap", view, "map"},
    {"collect.RegularImmutableList", list, "array"},
    {"collect.RegularImmutableSet", list, "elements"},
    {"collect.RegularImmutableMap", node_list, "entries"},
    {"collect.SingletonImmutableList", few, "element"},
    {"collect.SingletonImmutableSet", few, "element"},
    {"collect.SingletonImmutableBiMap", one_entry, "singleKey", "", "singleValue"},
});

inline constexpr auto caffeine = std::to_array<Form>({
    {"BoundedLocalCache", cache_view, "data"},
    {"BoundedLocalCache$BoundedLocalManualCache", view, "cache"},
    {"BoundedLocalCache$BoundedLocalAsyncCache", view, "cache"},
    {"BoundedLocalCache$BoundedLocalAsyncLoadingCache", view, "cache"},
    {"UnboundedLocalCache", view, "data"},
    {"UnboundedLocalCache$UnboundedLocalManualCache", view, "cache"},
    {"UnboundedLocalCache$UnboundedLocalAsyncCache", view, "cache"},
    {"UnboundedLocalCache$UnboundedLocalAsyncLoadingCache", view, "cache"},
    {"LocalAsyncLoadingCache", view, "cache"},
});

// Most were rewritten for Scala 2.13, whose form comes first.
inline constexpr auto scala_mutable = std::to_array<Form>({
    {"ArrayBuffer", list, "array", "size0"},
    {"ArrayDeque", deque, "array", "end", "start"},
    {"ArraySeq$ofRef", list, "array"},
    {"WrappedArray$ofRef", list, "array"},
    {"ListBuffer", view, "first"},
    {"ListBuffer", view, "start"},
    {"HashMap", buckets, "table", "contentSize"},
    {"HashMap", buckets, "table", "tableSize"},
    {"HashSet", buckets, "table", "contentSize"},
    {"HashSet", probed, "table", "tableSize"},
    {"LinkedHashMap", node_chain, "firstEntry"},
    {"LinkedHashSet", node_chain, "firstEntry"},
});

inline constexpr auto scala_immutable = std::to_array<Form>({
    {"$colon$colon", cons, "head"},
    {"Nil$", empty},
    {"ArraySeq$ofRef", list, "unsafeArray"},
    {"BigVector", fingers, "prefix1", "length0"},
    {"Vector", list, "prefix1"},
    {"Vector", focused, "display0", "endIndex", "startIndex"},
    {"Map$EmptyMap$", empty},
    {"Map$Map1", numbered, "key1"},
    {"Map$Map2", numbered, "key1"},
    {"Map$Map3", numbered, "key1"},
    {"Map$Map4", numbered, "key1"},
    {"Set$EmptySet$", empty},
    {"Set$Set1", numbered, "elem1"},
    {"Set$Set2", numbered, "elem1"},
    {"Set$Set3", numbered, "elem1"},
    {"Set$Set4", numbered, "elem1"},
    {"HashMap", view, "rootNode"},
    {"BitmapIndexedMapNode", packed_pairs, "content", "size", "dataMap"},
    {"HashCollisionMapNode", tuple_view, "content"},
    {"HashSet", view, "rootNode"},
    {"BitmapIndexedSetNode", packed, "content", "size", "dataMap"},
    {"HashCollisionSetNode", view, "content"},
    {"HashMap$HashTrieMap", branches, "elems", "size0"},
    {"HashMap$HashMap1", one_entry, "key", "", "value"},
    {"HashMap$HashMapCollision1", view, "kvs"},
    {"ListMap$Node", cons, "key", "", "value"},
    {"HashSet$HashTrieSet", branches, "elems", "size0"},
    {"HashSet$HashSet1", few, "key"},
    {"HashSet$HashSetCollision1", view, "ks"},
    {"ListSet$Node", cons, "head"},
    {"ListSet$Node", cons, "elem"},
});

// Its other collections are the JDK's.
inline constexpr auto kotlin = std::to_array<Form>({
    {"ArrayDeque", ring, "elementData", "size", "head"},
    {"builders.ListBuilder", list, "backing", "length"},
    {"builders.MapBuilder", parallel, "keysArray", "size", "valuesArray"},
    {"builders.SetBuilder", key_view, "backing"},
    {"EmptyList", empty},
    {"EmptyMap", empty},
    {"EmptySet", empty},
});

inline constexpr auto families = std::to_array<Family>({{"java.util.", java_util},
                                                        {"java.lang.", java_lang},
                                                        {"google.common.", guava},
                                                        {"caffeine.cache.", caffeine},
                                                        {"scala.collection.mutable.", scala_mutable},
                                                        {"scala.collection.immutable.", scala_immutable},
                                                        {"kotlin.collections.", kotlin}});

}  // namespace container_forms
}  // namespace perfgap::heap
