using Muster.V1;

namespace Muster
{
    /// <summary>Names conversations, for Session.Say and Session.ReadChat.</summary>
    public static class Chats
    {
        /// <summary>Everyone in the zone who has called JoinWorld.</summary>
        public static Chat World => new Chat { Kind = ChatKind.World };

        public static Chat Party => new Chat { Kind = ChatKind.Party };

        public static Chat Room => new Chat { Kind = ChatKind.Room };

        /// <summary>With one other player, online or not.</summary>
        public static Chat Direct(string playerId) => new Chat { Kind = ChatKind.Direct, PlayerId = playerId };
    }
}
