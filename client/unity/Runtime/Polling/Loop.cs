using System;
using System.Collections.Generic;
using System.Diagnostics;
using Muster.V1;

namespace Muster
{
    /// <summary>Something that each Poll gives a turn. Disposing it runs no callback.</summary>
    interface IPolled : IDisposable
    {
        /// <summary>Returns false when it needs no more turns.</summary>
        bool Poll();
    }

    /// <summary>Every time in the SDK is in microseconds.</summary>
    static class Micros
    {
        public const long Millisecond = 1000, Second = 1000 * Millisecond;

        public static long Now() => (long)(Stopwatch.GetTimestamp() * ((double)Second / Stopwatch.Frequency));

        public static long Of(TimeSpan span) => span.Ticks / 10;

        public static TimeSpan Span(long micros) => TimeSpan.FromTicks(10 * micros);
    }

    /// <summary>One client's turns and timers. All of the SDK's state belongs to the thread that polls.</summary>
    sealed class Loop
    {
        // A longer gap between two Polls, as while a scene loads, counts as this much against timeouts.
        const long MaxStep = Micros.Second;

        [ThreadStatic] static Loop current;

        readonly Func<long> clock;
        readonly long born;
        readonly Action<Exception> report;
        readonly Random random = new Random(Guid.NewGuid().GetHashCode());
        readonly List<IPolled> polled = new List<IPolled>();
        readonly List<Timer> timers = new List<Timer>();
        bool polling;

        public Loop(Func<long> clock, Action<Exception> report)
        {
            this.clock = clock;
            this.report = report;
            born = clock();
        }

        public long Now => clock() - born;

        /// <summary>Now, as the last Poll began.</summary>
        public long PolledAt { get; private set; }

        /// <summary>The clock of timers and deadlines, which stands nearly still while nobody polls.</summary>
        public long Awake { get; private set; }

        public bool Disposed { get; private set; }

        public static MusterException DisposedError() => new MusterException(Code.Left, "the client is disposed");

        public void Add(IPolled item)
        {
            if (Disposed) item.Dispose();
            else polled.Add(item);
        }

        /// <summary>Runs step in a later Poll. With no wait, that is the next, before it reads anything.</summary>
        public Timer After(long wait, Action step)
        {
            var timer = new Timer { Due = Awake + wait, Step = step, First = wait <= 0 };
            timers.Add(timer);
            return timer;
        }

        public Operation Delay(long wait)
        {
            var delay = new Operation();
            After(wait, () => delay.End(null));
            return delay;
        }

        /// <summary>Waits as long as a failure asks and a random time below bound, but no longer than until Awake reaches a deadline.</summary>
        public Operation BackOff(MusterException failure, long bound, long until) =>
            Delay(Math.Min(Micros.Of(failure.RetryAfter) + Jitter(bound), until - Awake));

        /// <summary>Fails an operation that is not done in time.</summary>
        public void Limit(Operation operation, long wait, Code code, string awaited)
        {
            Timer timer = After(wait, () => operation.End(new MusterException(code, "gave up waiting for " + awaited)));
            operation.OnCompleted(() => timer.Step = null);
        }

        /// <summary>A random time below bound.</summary>
        public long Jitter(long bound) => (long)(random.NextDouble() * bound);

        public void Poll()
        {
            if (polling) throw new InvalidOperationException("Poll was called from one of its own callbacks");
            Loop outer = current;
            current = this;
            polling = true;
            try
            {
                long now = Now;
                Awake += Math.Min(now - PolledAt, MaxStep);
                PolledAt = now;
                Fire(true);
                for (int i = 0; i < polled.Count; i++)
                {
                    if (!polled[i].Poll() && !Disposed) polled.RemoveAt(i--);
                }
                // Last, so that an answer which has come beats its timeout.
                Fire(false);
            }
            finally
            {
                polling = false;
                current = outer;
            }
        }

        void Fire(bool first)
        {
            for (int i = 0, count = timers.Count; i < count && !Disposed; i++)
            {
                Timer timer = timers[i];
                if (timer.First != first || timer.Due > Awake) continue;
                Action step = timer.Step;
                timer.Step = null;
                Call(step);
            }
            timers.RemoveAll(timer => timer.Step == null);
        }

        public void Dispose()
        {
            Disposed = true;
            foreach (IPolled item in polled) item.Dispose();
            polled.Clear();
            timers.Clear();
        }

        // The game's code is called only through these, so that what it throws never passes through the SDK's.

        public static void Call(Action callback) => Call(run => run(), callback, callback != null);

        public static void Call<T>(Action<T> callback, T value) => Call(callback, value, callback != null);

        static void Call<T>(Action<T> callback, T value, bool wanted)
        {
            Loop loop = current;
            if (!wanted || loop != null && loop.Disposed) return;
            try
            {
                callback(value);
            }
            catch (Exception e)
            {
                if (loop == null) throw;
                loop.Report(e);
            }
        }

        void Report(Exception e)
        {
            try
            {
                (report ?? Log)(e);
            }
            catch (Exception another)
            {
                Log(another);
            }
        }

        static void Log(Exception e)
        {
#if UNITY_5_3_OR_NEWER
            UnityEngine.Debug.LogException(e);
#else
            Console.Error.WriteLine(e);
#endif
        }

        public sealed class Timer
        {
            public long Due;
            public bool First;

            /// <summary>Null once it has run or is not wanted.</summary>
            public Action Step;
        }
    }
}
