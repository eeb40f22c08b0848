package pyboof.internal.workers;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import pyboof.internal.handoff.Request;
import pyboof.internal.host.Expected;
import pyboof.internal.host.Target;
import pyboof.internal.pacing.Releases;
import pyboof.internal.values.Encoder;

/**
 * An object in workers. One that was imported is in all of them, and one that a call returned is in one.
 *
 * <p>A worker finds it by its path: its root, the attributes to look up from there, and the names of the keywords that
 * its last arguments are. The root is the number of a returned object, or else "module" or "function", a name, and the
 * folders to add to Python's path.
 */
final class Remote implements Target {
    /** Null if any worker will do. */
    final Worker home;
    final byte[] path;

    private final Pool pool;
    private final Root root;
    private final List<String> attributes;

    /** For a returned object, the worker keeps it for as long as Java can reach this. */
    private static final class Root {
        private final Object name;
        private Releases.Claim claim;

        Root(Object name) {
            this.name = name;
        }
    }

    private Remote(Pool pool, Worker home, Root root, List<String> attributes, List<String> keywords) {
        this.pool = pool;
        this.home = home;
        this.root = root;
        this.attributes = attributes;
        path = Encoder.plain(root.name, attributes, keywords);
    }

    static Remote named(Pool pool, String kind, String name, List<String> folders) {
        return new Remote(pool, null, new Root(List.of(kind, name, folders)), List.of(), List.of());
    }

    static Remote kept(Pool pool, Worker home, long number) {
        Root root = new Root(number);
        root.claim = home.holdings.claimOn(number).heldBy(root);
        return new Remote(pool, home, root, List.of(), List.of());
    }

    static Request request(Object argument, Object... more) {
        Encoder encoder = new Encoder();
        byte[] encoded = encoder.arguments(Stream.concat(Stream.of(argument), Arrays.stream(more)).toArray(), null);
        return new Request(encoded, encoder.sides(), encoder.sides());
    }

    /** Calls a returned function with no arguments. */
    Object callWithNothing() {
        return call(new Request(Encoder.plain(), new Object[0], new Object[0]), null, 0);
    }

    /** Has the worker let go of a returned object now. */
    void drop() {
        root.claim.end();
    }

    /** Throws unless a worker can find it. */
    Remote checked() {
        pool.isCallable.call(request(this), null, 0);
        return this;
    }

    @Override
    public boolean isRemote() {
        return true;
    }

    @Override
    public Target attribute(String name) {
        List<String> all = Stream.concat(attributes.stream(), Stream.of(name)).toList();
        return new Remote(pool, home, root, all, List.of()).checked();
    }

    @Override
    public Target withKeywords(List<String> names) {
        return new Remote(pool, home, root, attributes, names);
    }

    @Override
    public Object method(boolean mayBeSelf, String name, String otherName) {
        return named(pool, "function", "pyboof._bridge.lookup:method", List.of())
                .call(request(this, mayBeSelf, name, otherName), null, 0);
    }

    @Override
    public Object sideFor(Target argument) {
        if (argument instanceof Remote remote && remote.pool == pool) {
            return remote;
        }
        throw new IllegalArgumentException("an argument is an object of another Python than these workers. Pass its "
                + "values instead.");
    }

    @Override
    public Object call(Request request, Expected expected, long limitNanos) {
        return new Call(pool, this, request, expected, limitNanos).run();
    }
}
