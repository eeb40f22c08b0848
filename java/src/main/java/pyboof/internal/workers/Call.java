package pyboof.internal.workers;

import java.io.IOException;
import java.lang.ref.Reference;
import java.util.List;
import pyboof.PythonException;
import pyboof.internal.access.Failures;
import pyboof.internal.handoff.Request;
import pyboof.internal.host.Expected;
import pyboof.internal.memory.Memory;
import pyboof.internal.values.Decoder;

/** One call to a worker, from the wait for one to the result. */
final class Call {
    /** No constant, since Java would make that at its first use, when the heap is full. */
    private static final String REPLY_LOST = "was killed, since Java could not take its reply".intern();

    private final Pool pool;
    private final Remote callee;
    private final Request request;
    private final byte[] form;
    private final long limitNanos;
    private final long start;

    /** The worker had died before it began the call, so another can take it. */
    private static final class NeverBegun extends Exception {
        private static final long serialVersionUID = 1L;

        NeverBegun(PythonException death) {
            super(death);
        }
    }

    /** The expected type may be null, and the limit 0. */
    Call(Pool pool, Remote callee, Request request, Expected expected, long limitNanos) {
        this.pool = pool;
        this.callee = callee;
        this.request = request;
        form = expected == null ? Channel.NOTHING : expected.description();
        this.limitNanos = limitNanos;
        start = limitNanos == 0 ? 0 : System.nanoTime();
    }

    private long nanosLeft() {
        return limitNanos == 0 ? Long.MAX_VALUE : limitNanos - (System.nanoTime() - start);
    }

    Object run() {
        pool.lineup.requireOpen();
        try (Arguments arguments = new Arguments(pool.shared, callee.home, request)) {
            arguments.writeTables(() -> {
                if (nanosLeft() <= 0) {
                    throw Failures.timeout(limitNanos, "Java was still reading a table for it.");
                }
            });
            for (int attempt = 0;; attempt++) {
                Worker worker = pool.lineup.take(arguments.home, nanosLeft());
                if (worker == null) {
                    throw Failures.timeout(limitNanos, "It was still waiting for a worker.");
                }
                try {
                    return on(worker, arguments);
                } catch (NeverBegun never) {
                    if (arguments.home != null || attempt > pool.count) {
                        throw (PythonException) never.getCause();
                    }
                } finally {
                    pool.lineup.give(worker);
                }
            }
        } finally {
            // Or the worker might be told to drop them with this very request.
            Reference.reachabilityFence(callee);
            Reference.reachabilityFence(request);
        }
    }

    /** For a caller that has the worker already, and passes no tables. */
    Object runOn(Worker worker) {
        try (Arguments arguments = new Arguments(pool.shared, null, request)) {
            return on(worker, arguments);
        } catch (NeverBegun never) {
            throw (PythonException) never.getCause();
        }
    }

    private Object on(Worker worker, Arguments arguments) throws NeverBegun {
        long keptBytes = 0;
        try {
            Memory scratch = arguments.hasCopies() ? arguments.fill(worker.scratch) : null;
            byte[] extras = arguments.extrasFor(worker);
            long number = worker.nextNumber();
            Stopper stopper = new Stopper(worker, number, nanosLeft());
            keptBytes = arguments.copiedBytes(); // Until the worker says otherwise.
            Channel.Reply reply = exchange(worker, number, extras, stopper);
            List<?> news = reply.extras().length == 0 ? null : (List<?>) Decoder.decode(reply.extras(), null);
            keptBytes = news != null && (Boolean) news.get(1) ? keptBytes : 0;
            arguments.takeChanges(scratch);
            worker.output.awaitLogs(worker.status.logged(), nanosLeft());
            return outcome(reply, news == null ? null : sidesIn(news, worker), stopper);
        } finally {
            if (arguments.hasCopies()) {
                worker.scratch.giveBack(keptBytes);
            }
        }
    }

    private Channel.Reply exchange(Worker worker, long number, byte[] extras, Stopper stopper) throws NeverBegun {
        long printed = worker.output.printed();
        Channel.Reply reply = null;
        try {
            worker.channel.send(number, callee.path, form, extras, request.encoded());
            reply = worker.channel.receive(number);
            if (reply.kind() == Channel.NO_ROOM) {
                long needed = (Long) Decoder.decode(reply.value(), null);
                reply = null;
                pool.shared.makeRoom(needed);
                byte[] none = Channel.NOTHING;
                worker.channel.send(number, none, none, worker.holdings.extras(null, List.of()), none);
                reply = worker.channel.receive(number);
            }
            return reply;
        } catch (Channel.Damage damage) {
            worker.kill("was killed, since it sent a damaged message");
        } catch (IOException closed) {
            worker.awaitEnd();
        } finally {
            try {
                stopper.finish();
            } finally {
                if (reply == null) { // As after an OutOfMemoryError. The rest of the reply would be taken for the next.
                    worker.kill(REPLY_LOST);
                }
            }
        }
        String obituary = worker.obituary(printed);
        stopper.check(limitNanos, "Python's " + obituary);
        PythonException death = Worker.failure(obituary);
        if (!worker.status.hasBegun(number)) {
            throw new NeverBegun(death);
        }
        throw death;
    }

    /** Even those of a call that was stopped are made, since that is how they come to be freed. */
    private Object[] sidesIn(List<?> news, Worker worker) {
        boolean wasInterrupted = Thread.interrupted(); // An interrupted thread cannot map a file.
        try {
            Results results = new Results(pool, worker, request.originals());
            Object[] sides = results.sides((List<?>) news.get(0));
            if (news.get(2) instanceof Long allocated) {
                worker.holdings.report(allocated);
            }
            return sides;
        } finally {
            if (wasInterrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private Object outcome(Channel.Reply reply, Object[] sides, Stopper stopper) {
        if (reply.kind() == Channel.RESULT) {
            stopper.check(limitNanos, "It ran to its end.");
            return Decoder.decode(reply.value(), sides);
        }
        List<?> failure = (List<?>) Decoder.decode(reply.value(), null);
        stopper.check(limitNanos, (String) failure.get(1));
        throw Failures.of((String) failure.get(1), (String) failure.get(0), null);
    }
}
