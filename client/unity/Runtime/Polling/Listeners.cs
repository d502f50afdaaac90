using System;
using System.Collections.Generic;
using Muster.Protobuf;

namespace Muster
{
    /// <summary>The game's callbacks for events, by the type of the message.</summary>
    sealed class Listeners
    {
        const int MaxNames = 1024;

        readonly Dictionary<string, ITopic> topics = new Dictionary<string, ITopic>();
        readonly Dictionary<string, string> names = new Dictionary<string, string>();
        readonly bool reuse;

        /// <param name="reuse">Decode each type's events into one message, and so allocate nothing.</param>
        public Listeners(bool reuse) { this.reuse = reuse; }

        public IDisposable Add<T>(Action<T> callback) where T : class, IMessage, new()
        {
            if (callback == null) throw new ArgumentNullException(nameof(callback));
            var message = new T();
            if (!topics.TryGetValue(message.TypeName, out ITopic found))
            {
                topics[message.TypeName] = found = new Topic<T> { Reused = reuse ? message : null };
            }
            var topic = (Topic<T>)found;
            topic.Callbacks += callback;
            return new Subscription { Remove = () => topic.Callbacks -= callback };
        }

        /// <summary>Returns false if nobody listens for this type.</summary>
        public bool Tell(Any packed) => topics.TryGetValue(NameOf(packed), out ITopic topic) && topic.Tell(packed.Value);

        /// <summary>Is Any.MessageName, but allocates only the first time.</summary>
        public string NameOf(Any packed)
        {
            if (names.TryGetValue(packed.TypeUrl, out string name)) return name;
            if (names.Count == MaxNames) names.Clear();
            return names[packed.TypeUrl] = packed.MessageName;
        }

        interface ITopic
        {
            bool Tell(Bytes encoded);
        }

        sealed class Topic<T> : ITopic where T : class, IMessage, new()
        {
            public Action<T> Callbacks;
            public T Reused;

            public bool Tell(Bytes encoded)
            {
                if (Callbacks == null) return false;
                Loop.Call(Callbacks, (Reused ?? new T()).Decode(encoded));
                return true;
            }
        }

        sealed class Subscription : IDisposable
        {
            public Action Remove;

            public void Dispose()
            {
                Remove?.Invoke();
                Remove = null;
            }
        }
    }
}
