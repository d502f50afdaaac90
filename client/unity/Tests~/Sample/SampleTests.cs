using System;
using System.Collections.Concurrent;
using System.Linq;
using System.Reflection;
using System.Threading;
using Muster.Samples;
using UnityEngine;

namespace Muster.Tests
{
    /// <summary>Plays Unity's part for the sample: its messages, and a synchronization context that is run once a frame.</summary>
    public sealed class SampleTests : SynchronizationContext
    {
        readonly ConcurrentQueue<Action> posted = new ConcurrentQueue<Action>();
        Duel duel;

        /// <summary>Takes Login's address and a folder. It prints a line when the opponent should leave.</summary>
        [Test]
        public static void Plays(string[] args)
        {
            var unity = new SampleTests { duel = new Duel { address = args[0] } };
            SetSynchronizationContext(unity);
            Application.persistentDataPath = args[1];
            unity.Send("Start");
            unity.Until(() => GameObject.Scene.Count == 2, "two fighters are shown");
            Vector3[] first = GameObject.Scene.Select(shown => shown.transform.position).ToArray();
            Input.Axes = 1;
            unity.Until(() => GameObject.Scene.Where((shown, i) => Math.Abs(shown.transform.position.z - first[i].z) > 0.5).Any(), "one has walked");
            Console.WriteLine("leave");
            unity.Until(() => Debug.Console.Count > 0, "the result");
            Check.Equal("You won", string.Join("\n", Debug.Console));
            Check.Equal(1, System.IO.Directory.GetFiles(args[1] + "/content").Length, "the versions in the cache");
            unity.Send("OnDestroy");
        }

        public override void Post(SendOrPostCallback callback, object state) => posted.Enqueue(() => callback(state));

        void Send(string message) => typeof(Duel).GetMethod(message, BindingFlags.Instance | BindingFlags.NonPublic).Invoke(duel, null);

        void Until(Func<bool> holds, string what)
        {
            for (DateTime end = DateTime.UtcNow.AddSeconds(120); !holds(); Thread.Sleep(10))
            {
                Check.True(DateTime.UtcNow < end, what + "; the console has: " + string.Join("\n", Debug.Console));
                Send("Update");
                while (posted.TryDequeue(out Action step)) step();
            }
        }
    }
}
